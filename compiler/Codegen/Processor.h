#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tenon {

/// What code generation knows about the processor that it compiles for.
struct Processor {
  std::string triple;
  std::string cpu;
  /// In LLVM's form: "+avx2,+fma".
  std::string features;
  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  bool hasFma = false;

  bool isAArch64() const { return triple.starts_with("aarch64"); }
  /// Whether generated code may use the instruction set that LLVM calls `feature`.
  bool has(llvm::StringRef feature) const;
  /// Whether it has instructions that convert between f16 and f32.
  bool convertsHalves() const;

  /// Describes the processor that LLVM calls `cpu`, or this machine's for "" and "native". An empty
  /// `triple` is this machine's too.
  static llvm::Expected<Processor> get(llvm::StringRef cpu, llvm::StringRef triple = "");
};

} // namespace tenon
