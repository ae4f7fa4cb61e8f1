#include "Phases/Fuse/Passes.h"

#include "Phases/Simplify/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

void tenon::addFusePasses(OpPassManager &pm, bool optimize) {
  OpPassManager &function = pm.nest<func::FuncOp>();
  // Upstream's passes, run between the phases, take the constants out of reducers.
  function.addPass(createPlaceConstantsPass());
  function.addPass(createControlFlowToScfPass());
  if (optimize) {
    function.addPass(createScalarizePass());
    function.addPass(createSplitReductionsPass());
    function.addPass(createMergeDuplicatesPass());
  }
  pm.addPass(createFormKernelsPass({.fuse = optimize}));
}
