#pragma once

#include "Phases/Rules/Visits.h"

#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/BuiltinOps.h"

#define GET_OP_CLASSES
#include "Phases/Rules/Observe.h.inc"

namespace tenon {

/// Follows one run of a script. A rule is an op that searches the program, or a matcher of
/// `transform.foreach_match`.
class Observer {
public:
  struct Rule {
    std::string name;
    mlir::Location location;
    bool hasRun = false;
    llvm::SmallVector<std::pair<mlir::OperationName, mlir::Location>> matches;
  };

  /// Adds to the script the ops that report back.
  Observer(mlir::ModuleOp script, bool isTrusted);

  /// Runs `entry`, which is in the script, on `program`.
  mlir::LogicalResult run(mlir::transform::TransformOpInterface entry, mlir::ModuleOp program);

  /// Checks what the last step did, and then the one that is about to run.
  mlir::LogicalResult begin(mlir::Operation *next, mlir::transform::TransformState &state);

  /// The op of the script that was begun last, until the script has succeeded.
  std::optional<mlir::Location> step;
  std::vector<Rule> rules;
  Visits visits;

private:
  mlir::LogicalResult checkLastStep(mlir::Operation *program);

  bool isTrusted, hasScheduled = false;
  int64_t stepCount = 0;
};

void registerObserveExtension(mlir::DialectRegistry &registry);

} // namespace tenon
