#pragma once

#include "Phases/Simplify/Loops/Passes.h"
#include "Phases/Simplify/Passes.h"

namespace tenon {

/// A pass that tidies up after itself, so that a program which it leaves alone pays nothing.
template <typename Base>
class LoopPass : public Base {
public:
  explicit LoopPass(const Tuning &tuning) : tuning(tuning) {}

protected:
  /// The loops of the function. One that holds another comes first.
  llvm::SmallVector<stablehlo::WhileOp> getLoops() {
    llvm::SmallVector<stablehlo::WhileOp> loops;
    this->getOperation().template walk<mlir::WalkOrder::PreOrder>(
        [&](stablehlo::WhileOp loop) { loops.push_back(loop); });
    return loops;
  }

  void tidy() {
    mlir::OpPassManager pm(mlir::func::FuncOp::getOperationName());
    pm.addPass(createPrunePass());
    pm.addPass(createDropUnitDimsPass());
    pm.addPass(createMergeDuplicatesPass());
    pm.addPass(createPeepholePass(tuning));
    pm.addPass(createPrunePass());
    pm.addPass(createHoistInvariantsPass());
    pm.addPass(createMergeDuplicatesPass());
    if (mlir::failed(this->runPipeline(pm, this->getOperation())))
      this->signalPassFailure();
  }

  Tuning tuning;
};

} // namespace tenon
