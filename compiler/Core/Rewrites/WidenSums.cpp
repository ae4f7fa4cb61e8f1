#include "Core/Rewrites/WidenSums.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Scans.h"
#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Tenon.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The wider type of each element type that has one.
using Widening = llvm::SmallDenseMap<Type, Type>;

/// A constant stays one, since later passes ask whether an initial value is the identity.
static Value widen(TensorBuilder &b, Value value, const Widening &types) {
  Type wide = types.lookup(getElementType(value));
  if (!wide)
    return value;
  std::optional<APFloat> number = getSplatFloat(value);
  if (!number)
    return b.convert(value, wide);
  bool isInexact = false;
  number->convert(cast<FloatType>(wide).getFloatSemantics(), APFloat::rmNearestTiesToEven,
                  &isInexact);
  return b.splat(FloatAttr::get(wide, *number), getExtents(value));
}

static void retype(ValueRange values, const Widening &types) {
  for (Value value : values)
    if (Type wide = types.lookup(getElementType(value)))
      value.setType(withElementType(value.getType(), wide));
}

static void widenReducer(OpBuilder &builder, Region &reducer, const Widening &types) {
  retype(reducer.getArguments(), types);
  for (Operation &op : llvm::make_early_inc_range(reducer.front())) {
    TensorBuilder b(builder, &op);
    for (OpOperand &operand : op.getOpOperands())
      operand.set(widen(b, operand.get(), types));
    if (!isa<stablehlo::ConstantOp>(op))
      retype(op.getResults(), types);
  }
}

void widenSelection(OpBuilder &builder, Region &selection, Type wide) {
  Type narrow = getElementType(selection.getArgument(0));
  for (BlockArgument argument : selection.getArguments()) {
    argument.setType(withElementType(argument.getType(), wide));
    Value original = TensorBuilder(builder, &selection.front().front()).convert(argument, narrow);
    argument.replaceAllUsesExcept(original, original.getDefiningOp());
  }
}

/// The reducer is the last region of each of these ops.
static void widenOp(Operation *op, const Widening &types) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(widen(b, operand.get(), types));
  widenReducer(builder, op->getRegions().back(), types);
  if (auto scatter = dyn_cast<SelectAndScatterOp>(op))
    widenSelection(builder, scatter.getSelect(), getElementType(scatter.getOperand()));
  for (Value result : op->getResults()) {
    Type narrow = getElementType(result);
    retype(result, types);
    if (Value rounded = TensorBuilder(builder, op->getNextNode()).convert(result, narrow);
        rounded != result)
      result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
  }
}

/// The most terms that a total takes in one after another.
static double countTerms(Operation *op) {
  if (auto window = dyn_cast<ReduceWindowOp>(op); window && isScannedInBlocks(window))
    return kMaxChain;
  IndexContext context;
  auto scan = dyn_cast<tenon::ScanOp>(op);
  Index terms =
      scan ? context.shapeOf(scan)[scan.getDimension()] : product(getTermShape(op, context));
  return double(terms.getRange().max);
}

static Type chooseType(Operation *op, Type element) {
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return getWiderSumType(scatter, element);
  if (isa<SelectAndScatterOp>(op) && !Window::of(op).any(&Window::Axis::overlaps))
    return nullptr;
  Reducer reducer(op->getRegions().back());
  // An extreme is exact in any type, but narrowing it after each term would take most of the time.
  if (isa<ReduceOp>(op) && isa_and_present<MaxOp, MinOp>(reducer.getCombiner()) &&
      (element.isF16() || element.isBF16()) && countTerms(op) > kMaxChain)
    return getSumType(element);
  Type wide = reducer.getSumType(element, countTerms(op));
  return wide == element ? nullptr : wide;
}

void widenSums(Operation *op) {
  // --tenon-check-core refuses the other regions.
  if (!isa<ReduceOp, ReduceWindowOp, tenon::ScanOp, ScatterOp, SelectAndScatterOp>(op) ||
      !llvm::all_of(op->getRegions(), isScalarRegion))
    return;
  Widening types;
  for (Value result : op->getResults())
    if (Type wide = chooseType(op, getElementType(result)))
      types[getElementType(result)] = wide;
  if (!types.empty())
    widenOp(op, types);
}

} // namespace tenon
