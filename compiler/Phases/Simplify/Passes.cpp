#include "Phases/Simplify/Passes.h"

#include "Phases/Dispatch/Passes.h"
#include "Phases/Fuse/Passes.h"
#include "Phases/Partition/Passes.h"
#include "Phases/Precompute/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace tenon {

static void addOptimizations(OpPassManager &pm) {
  pm.addPass(createUnrollLoopsPass());
  pm.addPass(createMergeDuplicatesPass());
  pm.addPass(createPeepholePass());
  // Folding decides branches and shows more carries to be invariant.
  pm.addPass(createPrunePass());

  // These two wrap ops in transposes and reshapes, and count on the peepholes to cancel them.
  pm.addPass(createChannelsLastPass());
  pm.addPass(createDropUnitDimsPass());
  pm.addPass(createMergeDuplicatesPass());
  pm.addPass(createPeepholePass());

  pm.addPass(createHoistInvariantsPass());
  pm.addPass(createMergeDuplicatesPass());
}

static void addFinish(OpPassManager &pm) {
  pm.addPass(createPrunePass());
  pm.addPass(createPlaceConstantsPass());
  pm.addPass(createCheckCorePass());
}

void addSimplifyPasses(OpPassManager &pm, bool optimize) {
  pm.addPass(createInlinePass());
  pm.addNestedPass<func::FuncOp>(createFlattenPass());
  // Only live code may be refused.
  pm.addNestedPass<func::FuncOp>(createPrunePass());
  pm.addNestedPass<func::FuncOp>(createRefuseUnclaimedPass());
  // Its count is an effect, which one device then has for all that hold the same values.
  pm.addNestedPass<func::FuncOp>(createExpandRngPass());
  pm.addPass(createLowerDevicesPass());
  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(createLowerQuantizedPass());
  function.addPass(createBindExtentsPass());
  function.addPass(createMeetAccuracyPass());
  function.addPass(createExpandPass());
  function.addPass(createRegionsToLoopsPass());
  function.addPass(createExpandRandomPass());
  function.addPass(createExpandFftPass());
  function.addPass(createRemoveEmptyTensorsPass());
  function.addPass(createWidenSumsPass({.sparseScatters = !optimize}));
  function.addPass(createRecognizeScansPass());
  addFinish(function);
  pm.addPass(createObeyMarksPass());
  // The optimisations see only the core, and accept the same programs as -O0.
  if (optimize) {
    OpPassManager &core = pm.nest<func::FuncOp>();
    addOptimizations(core);
    addFinish(core);
    pm.addPass(createPrecomputePass());
    pm.addNestedPass<func::FuncOp>(createPrunePass());
  }
}

} // namespace tenon
