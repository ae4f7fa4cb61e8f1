// The table in Pipeline.cpp, for tenon-opt to run any part of.
#pragma once

#include "Codegen/Processor.h"
#include "Pipeline.h"

namespace tenon {

struct Phase {
  struct Request {
    const PipelineOptions &options;
    const CpuTarget &target;
  };

  llvm::StringLiteral name;
  /// What is true afterwards.
  llvm::StringLiteral promise;
  /// The passes must keep no reference to the request.
  void (*add)(mlir::OpPassManager &, const Request &);
};

llvm::ArrayRef<Phase> getPhases();

/// Registers `--tenon-<phase>` for each, and `--tenon-phases`.
void registerPhasePipelines();

} // namespace tenon
