// What `tenon verify` prints. docs/guide/diagnose.md describes the report.
#pragma once

#include "tenon/Compiler.h"

#include "llvm/Support/raw_ostream.h"

#include <functional>

namespace tenon {

struct VerifyOptions {
  /// Gives arguments for a program with these types. They must outlast `verifyProgram`. The
  /// program is compiled for their shapes. If this is empty, they are random.
  std::function<llvm::Expected<std::vector<Argument>>(llvm::ArrayRef<tenon_type>)> getInputs;
  /// The largest relative error to accept in a floating-point result. By default it depends on the
  /// element type. Integers and booleans must be equal.
  std::optional<double> tolerance;
  CallOptions call;
};

/// Compares each claimed composite, and then the whole program, with the plain decomposition at
/// -O0, and prints the largest errors. Fails if one is past the tolerance, or if nothing could be
/// compared with a reference that is independent of it.
llvm::Error verifyProgram(llvm::MemoryBufferRef source, const CompileOptions &options,
                          const VerifyOptions &verify, llvm::raw_ostream &out,
                          const CallingConvention &convention = {});

} // namespace tenon
