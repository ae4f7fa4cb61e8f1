#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tenon {

/// What code generation knows about the processor that it compiles for.
struct CpuTarget {
  std::string triple;
  std::string cpu;
  /// In LLVM's form: "+avx2,+fma".
  std::string features;
  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  bool hasFma = false;

  /// Describes the processor that LLVM calls `cpu`, or this machine's for "" and "native".
  static llvm::Expected<CpuTarget> get(llvm::StringRef cpu);
};

} // namespace tenon
