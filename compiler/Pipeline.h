// What runs when. docs/internals/architecture.md gives the reasons.
#pragma once

#include "Phases/Dispatch/Passes.h"
#include "Phases/Rules/Rules.h"
#include "Phases/Specialize/Passes.h"
#include "Request.h"
#include "Targets.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// A request, with what it comes to for one program.
struct PipelineRequest : CompileRequest {
  SpecializeOptions specialize;
  RulesOptions rules;
  DispatchOptions dispatch;
};

struct Phase {
  llvm::StringLiteral name;
  /// What is true afterwards.
  llvm::StringLiteral promise;
  /// The passes must keep no reference to the request.
  void (*add)(mlir::OpPassManager &, const PipelineRequest &);
};

llvm::ArrayRef<Phase> getPhases();

// Parts of the pipeline that are also run alone.

/// After: the entry is the module's only public function, and it reaches all the others. Bound
/// arguments are constants, other platforms' branches are gone, and every shape that follows from
/// the entry's is static.
void addSpecializePasses(mlir::OpPassManager &pm, const SpecializeOptions &options = {});

/// After: each file's `@__transform_main` has run, and has left a valid program with the same
/// entry.
void addRulesPasses(mlir::OpPassManager &pm, const RulesOptions &options);

/// Adds the module passes after which no tensor is left outside kernels: every buffer is an
/// argument, a result, a constant or an offset in one arena.
void addPlanPasses(mlir::OpPassManager &pm);

/// Adds the module passes that follow the emission of kernels and leave no op of Tenon's dialect
/// but `tenon.entry` and `tenon.site`.
void addHostPasses(mlir::OpPassManager &pm, const Target &target);

/// Adds the passes that find what is wrong whatever the shapes, and run no handler.
void addCheckPasses(mlir::OpPassManager &pm, const PipelineRequest &request);

/// Adds `--stablehlo-to-linalg`: the main path as far as the core, and then upstream's dialects.
void addLinalgExportPasses(mlir::OpPassManager &pm);

/// Takes a program of core ops from the phase `fuse` to a library for this machine.
mlir::FailureOr<std::unique_ptr<llvm::MemoryBuffer>> compileForHost(mlir::ModuleOp module);

} // namespace tenon
