// Under `vmap`, a branch or a loop chooses for each lane between a whole buffer and its update.
// That only chooses which updates happen.
#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Loops/LoopPass.h"
#include "Phases/Simplify/Loops/Work.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_GUARDUPDATESPASS
#include "Phases/Simplify/Loops/Passes.h.inc"

/// A start from which every window of `op` lies outside, if its indices can hold one.
static std::optional<int64_t> findStartOutside(ScatterOp op) {
  Dims extents = pick(getSizes(op.getResult(0)),
                      op.getScatterDimensionNumbers().getScatterDimsToOperandDims());
  auto index = dyn_cast<IntegerType>(getElementType(op.getScatterIndices()));
  if (extents.empty() || !index || !llvm::isIntN(index.getWidth(), *llvm::max_element(extents)))
    return std::nullopt;
  return *llvm::max_element(extents);
}

namespace {
class Guard {
public:
  Guard(SelectOp select, const Tuning &tuning)
      : select(select), tuning(tuning), mask(select.getPred()) {
    dims = getOtherDims(getRank(mask), {});
    if (auto broadcast = mask.getDefiningOp<BroadcastInDimOp>()) {
      mask = broadcast.getOperand();
      dims = Dims(broadcast.getBroadcastDimensions());
    }
  }

  bool push() {
    SmallVector<Value> onTrue = getHistory(select.getOnTrue());
    SmallVector<Value> onFalse = getHistory(select.getOnFalse());
    if (onTrue.back() != onFalse.back() || onTrue.size() + onFalse.size() == 2)
      return false;
    OpBuilder builder(select);
    TensorBuilder b(builder, select);
    Value buffer = onTrue.back();
    for (Value updated : llvm::reverse(ArrayRef(onTrue).drop_back()))
      buffer = redo(b, updated.getDefiningOp(), buffer, mask);
    for (Value updated : llvm::reverse(ArrayRef(onFalse).drop_back()))
      buffer = redo(b, updated.getDefiningOp(), buffer, b.apply<NotOp>(mask));
    select.replaceAllUsesWith(buffer);
    return true;
  }

private:
  bool canGuard(Operation *op) const {
    if (!isa_and_present<DynamicUpdateSliceOp, ScatterOp>(op) || op->getNumResults() != 1 ||
        !op->hasOneUse() || op->getBlock() != select->getBlock() || !isAllStatic(op))
      return false;
    auto scatter = dyn_cast<ScatterOp>(op);
    // A large update gains more from the one pass that a select makes. So does a scatter into short
    // rows, which would drop each window by a branch that is hard to predict.
    double size = countElements(op->getResult(0));
    if (2 * countElements(op->getOperand(scatter ? 2 : 1)) > size ||
        (scatter && countElements(scatter.getScatterIndices()) * tuning.vectorLanes >= 2 * size))
      return false;
    return !scatter ||
           (findStartOutside(scatter) &&
            getPositions(dims, scatter.getScatterDimensionNumbers().getInputBatchingDims())
                    .size() == dims.size());
  }

  /// `value`, what it is an update of, and so on.
  SmallVector<Value> getHistory(Value value) const {
    SmallVector<Value> history{value};
    while (canGuard(history.back().getDefiningOp()))
      history.push_back(history.back().getDefiningOp()->getOperand(0));
    return history;
  }

  /// Applies `op` to `buffer`, but only where `where` holds.
  Value redo(TensorBuilder &b, Operation *op, Value buffer, Value where) {
    if (auto update = dyn_cast<DynamicUpdateSliceOp>(op)) {
      auto getWindow = [&](Value whole) {
        return b.dynamicSlice(whole, update.getStartIndices(), getSizes(update.getUpdate()));
      };
      Value test = getWindow(b.broadcast(where, getExtents(buffer), dims));
      return b.dynamicUpdateSlice(buffer,
                                  b.apply<SelectOp>(test, update.getUpdate(), getWindow(buffer)),
                                  update.getStartIndices());
    }
    auto scatter = cast<ScatterOp>(op);
    ScatterDimensionNumbersAttr numbers = scatter.getScatterDimensionNumbers();
    Value indices = scatter.getScatterIndices();
    Dims places = pick(numbers.getScatterIndicesBatchingDims(),
                       getPositions(dims, numbers.getInputBatchingDims()));
    scatter.getScatterIndicesMutable().assign(
        b.apply<SelectOp>(b.broadcast(where, getExtents(indices), places), indices,
                          b.splatLike(indices, *findStartOutside(scatter))));
    scatter.setIndicesAreSorted(false);
    scatter.setUniqueIndices(false);
    scatter->setOperand(0, buffer);
    scatter->moveBefore(select);
    return scatter.getResult(0);
  }

  SelectOp select;
  const Tuning &tuning;
  /// The condition without its repeats, and the dimensions along which it lies.
  Value mask;
  Dims dims;
};

struct GuardUpdatesPass : LoopPass<impl::GuardUpdatesPassBase<GuardUpdatesPass>> {
  using LoopPass::LoopPass;

  void runOnOperation() override {
    SmallVector<SelectOp> selects;
    getOperation().walk([&](SelectOp select) { selects.push_back(select); });
    bool changed = false;
    for (SelectOp select : selects)
      if (Guard(select, tuning).push()) {
        // The next choice may be between this one's updates, which must then have one use.
        select.erase();
        changed = true;
      }
    if (changed)
      tidy();
  }
};
} // namespace

std::unique_ptr<Pass> createGuardUpdatesPass(const Tuning &tuning) {
  return std::make_unique<GuardUpdatesPass>(tuning);
}

} // namespace tenon
