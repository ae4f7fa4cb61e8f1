#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/Stages.h"

using namespace mlir;
using namespace tenon;

static void storeOutputsAtEachPoint(Evaluator &b, const Stage &stage, Nest &nest) {
  nest.onlyStores = true;
  nest.visit = [&](ArrayRef<Index> index) { stage.storeOutputs(b, nest.shape, index); };
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    stage.traceOutputs(b, trace, nest.shape, index);
  };
  emitNest(b, stage, nest);
}

void tenon::emitLoopStage(Evaluator &b, const Stage &stage) {
  if (succeeded(emitByOperands(b, stage)))
    return;
  Nest nest(b.indices.shapeOf(stage.outputs.front().tensor));
  storeOutputsAtEachPoint(b, stage, nest);
}

void tenon::emitReduceStage(Evaluator &b, const Stage &stage) {
  // Reductions of a few terms are not the stage's own: they are evaluated where they are read.
  SmallVector<stablehlo::ReduceOp> reductions;
  for (auto op : stage.body->getOps<stablehlo::ReduceOp>())
    if (!isShortReduction(op))
      reductions.push_back(op);
  Nest nest(b.indices.shapeOf(reductions.front().getInputs().front()));
  for (int64_t dim : reductions.front().getDimensions())
    nest.roles[dim] = Role::Reduced;
  nest.reductions = reductions;
  storeOutputsAtEachPoint(b, stage, nest);
}
