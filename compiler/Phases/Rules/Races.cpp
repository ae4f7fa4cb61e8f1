#include "Phases/Rules/Races.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

/// What `values` are computed from inside `loop`, and themselves.
static SetVector<Value> findSources(ValueRange values, scf::ForallOp loop) {
  SetVector<Value> sources(llvm::from_range, values);
  for (size_t i = 0; i < sources.size(); ++i)
    if (Operation *op = sources[i].getDefiningOp(); op && loop->isProperAncestor(op))
      sources.insert_range(op->getOperands());
  return sources;
}

static bool hasOneTrip(OpFoldResult start, OpFoldResult end, OpFoldResult step) {
  auto known = getConstantIntValues({start, end, step});
  return known && (*known)[1] - (*known)[0] <= (*known)[2];
}

/// Tiling gives each task its own slice of a result along each loop that indexes that result.
static LogicalResult checkLoop(scf::ForallOp loop) {
  for (auto write : loop.getTerminator().getRegion().getOps<tensor::ParallelInsertSliceOp>()) {
    SetVector<Value> sources = findSources(write.getOffsets(), loop);
    for (auto [counter, start, end, step] :
         llvm::zip_equal(loop.getInductionVars(), loop.getMixedLowerBound(),
                         loop.getMixedUpperBound(), loop.getMixedStep()))
      if (!sources.contains(counter) && !hasOneTrip(start, end, step))
        return emitError(
            loop.getLoc(),
            "this step made parallel tasks that would race to write the same elements; "
            "tile a sum with tile_using_for or tile_reduction_using_forall");
  }
  return success();
}

LogicalResult tenon::checkRaces(Operation *op) {
  return failure(
      op->walk([](scf::ForallOp loop) { return WalkResult(checkLoop(loop)); }).wasInterrupted());
}
