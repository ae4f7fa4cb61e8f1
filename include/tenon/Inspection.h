// What `tenon inspect` finds out. docs/guide/diagnose.md describes the report.
#pragma once

#include "tenon/Compiler.h"
#include "tenon/KernelReport.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace tenon {

struct Inspection {
  /// What only a compiled program has.
  struct Compiled {
    std::string cpu;
    int64_t devices = 1;
    int64_t kernelCount = 0;
    /// If there is no size, `workspaceNote` says why.
    std::optional<uint64_t> workspaceBytes;
    std::string workspaceNote;
  };

  /// Such as "main(tensor<8xf32>) -> (tensor<8xf32>)". Empty if the program could not be read.
  std::string function;
  /// None if the program was refused, and then `error` is the refusal.
  std::optional<Compiled> compiled;
  std::string error;
  /// The slow ones first, and then by their work. A library does not record them.
  std::vector<KernelReport> kernels;
  std::vector<BoundArgument> bound;
  /// None for a library, or if compiling failed before any was offered.
  std::optional<std::vector<NamedOp>> namedOps;
  std::vector<Rule> rules;
};

/// Compiles `source`, past the cache. If the program is refused, the result holds what is known.
Inspection inspectProgram(llvm::MemoryBufferRef source, const CompileOptions &options = {},
                          const CallOptions &call = {}, const CallingConvention &convention = {});

/// The report of `tenon inspect`, without the error.
void printInspection(const Inspection &inspection, llvm::raw_ostream &out);

/// All of it, with keys in snake case.
llvm::json::Value toJSON(const Inspection &inspection);

/// A program as it is once its kernels are formed, and what a call of it has to do.
/// docs/guide/jax.md says how that is counted.
struct Analysis {
  /// The kernels, and the code that launches them. Large constants are left out.
  std::string text;
  /// No transcendental counts among the flops.
  double flops = 0, transcendentals = 0, bytes = 0;
};

/// Compiles `source` that far and no further, past the cache.
llvm::Expected<Analysis> analyzeProgram(llvm::MemoryBufferRef source,
                                        const CompileOptions &options = {});

} // namespace tenon
