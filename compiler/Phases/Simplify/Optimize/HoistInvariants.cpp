#include "Core/Ops/Queries.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_HOISTINVARIANTSPASS
#include "Phases/Simplify/Passes.h.inc"

static bool isView(Operation *op) {
  return isa_and_present<stablehlo::ReshapeOp, SliceOp, ReverseOp, PadOp>(op);
}

/// Whether reading `value` reads as many elements from memory as it has.
static bool isStored(Value value, WhileOp loop) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return isDefinedOutside(value, loop) && !getSplat(value) &&
         !isa_and_present<BroadcastInDimOp, IotaOp>(value.getDefiningOp());
}

/// Whether reading the result of `op` from memory is cheaper than computing it again.
static bool isWorthStoring(Operation *op, WhileOp loop) {
  if (isa<BroadcastInDimOp, IotaOp>(op))
    return false;
  if (!isView(op) && !isElementOp(op))
    return true;
  if (isSmall(op->getResult(0)))
    return true;
  // A conversion is cheaper than the bytes that it adds.
  if (isView(op) || isa<ConvertOp>(op))
    return false;
  bool isCheap = isa<IntegerType>(getElementType(op->getResult(0))) ||
                 isa<AddOp, SubtractOp, MulOp, NegOp, AbsOp, MaxOp, MinOp, SelectOp>(op);
  return !isCheap || llvm::any_of(op->getOperands(), [&](Value in) { return isStored(in, loop); });
}

/// Core ops but for native calls cannot fail, so they may run even if the loop makes no trip.
static void hoist(WhileOp loop, Block &block) {
  // An invariant op that stays has a copy before the loop, for the hoisted ops that need it.
  IRMapping copies;
  SmallVector<Operation *> copied;
  OpBuilder builder(loop);
  auto isInvariant = [&](Value v) { return copies.contains(v) || isDefinedOutside(v, loop); };

  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (isControlFlow(&op) || isa<NativeCallOp>(op) ||
        !llvm::all_of(op.getOperands(), isInvariant) || !isMemoryEffectFree(&op))
      continue;
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(op.getRegions(), captured);
    if (!llvm::all_of(captured, [&](Value value) { return isDefinedOutside(value, loop); }))
      continue;
    if (!isWorthStoring(&op, loop)) {
      copied.push_back(builder.clone(op, copies));
      continue;
    }
    op.moveBefore(loop);
    for (OpOperand &operand : op.getOpOperands())
      operand.set(copies.lookupOrDefault(operand.get()));
  }
  for (Operation *copy : llvm::reverse(copied))
    if (copy->use_empty())
      copy->erase();
}

namespace {
struct HoistInvariantsPass : impl::HoistInvariantsPassBase<HoistInvariantsPass> {
  void runOnOperation() override {
    getOperation().walk([](WhileOp loop) {
      for (Region &region : loop->getRegions())
        hoist(loop, region.front());
    });
  }
};
} // namespace

} // namespace tenon
