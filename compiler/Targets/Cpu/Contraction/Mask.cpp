#include "Targets/Cpu/Contraction/Mask.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::contraction {

/// The op that makes the element of `tensor` at `index`, which becomes an index into its result.
static Operation *lookThroughViews(IndexContext &context, Value tensor, Indices &index) {
  Operation *op = tensor.getDefiningOp();
  if (!op || !isView(op))
    return op;
  Source source = getSources(op, index, context).front();
  index.assign(source.index.begin(), source.index.end());
  return lookThroughViews(context, source.tensor, index);
}

/// The element of `tensor` at `index`, if it is a coordinate that its type holds exactly.
static std::optional<Index> findCoordinate(IndexContext &context, Value tensor, Indices index) {
  auto iota = dyn_cast_if_present<stablehlo::IotaOp>(lookThroughViews(context, tensor, index));
  auto type = dyn_cast<IntegerType>(getElementTypeOrSelf(tensor));
  if (!iota || !type)
    return std::nullopt;
  Index coordinate = index[iota.getIotaDimension()];
  if (coordinate.getRange().max > llvm::maxIntN(type.getWidth()))
    return std::nullopt;
  return coordinate;
}

/// What is at least 0 exactly where the comparison holds.
static std::optional<Index> findMargin(IndexContext &context, stablehlo::CompareOp op,
                                       const Indices &index) {
  std::optional<Index> x = findCoordinate(context, op.getLhs(), index);
  std::optional<Index> y = findCoordinate(context, op.getRhs(), index);
  if (!x || !y)
    return std::nullopt;
  switch (op.getComparisonDirection()) {
  case stablehlo::ComparisonDirection::GE:
    return *x - *y;
  case stablehlo::ComparisonDirection::GT:
    return *x - *y - 1;
  case stablehlo::ComparisonDirection::LE:
    return *y - *x;
  case stablehlo::ComparisonDirection::LT:
    return *y - *x - 1;
  default:
    return std::nullopt;
  }
}

Mask::Mask(const Product &product) : p(product) {
  IndexContext &context = p.b.indices;
  Indices index = p.resultIndex;
  // Along this chain, each element of the product has a bearing on one element only.
  for (Value value = p.result; value.hasOneUse();) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner();
    bool reshapes = isa<stablehlo::ReshapeOp>(user);
    if (!reshapes && !stablehlo::isElementOp(user))
      return;
    Indices from = context.shapeOf(value), to = context.shapeOf(user->getResult(0));
    if (reshapes)
      index = reshapeIndex(index, from, to);
    else if (from != to)
      return;
    if (auto select = dyn_cast<stablehlo::SelectOp>(user);
        select && use.getOperandNumber() > 0 && context.shapeOf(select.getPred()) == to)
      require(select.getPred(), index, use.getOperandNumber() == 1);
    value = user->getResult(0);
  }
}

void Mask::require(Value predicate, Indices index, bool truth) {
  IndexContext &context = p.b.indices;
  Operation *op = lookThroughViews(context, predicate, index);
  if (truth ? isa_and_present<stablehlo::AndOp>(op) : isa_and_present<stablehlo::OrOp>(op))
    for (Value operand : op->getOperands())
      require(operand, index, truth);

  auto compare = dyn_cast_if_present<stablehlo::CompareOp>(op);
  std::optional<Index> margin = compare ? findMargin(context, compare, index) : std::nullopt;
  if (!margin)
    return;
  Index value = truth ? *margin : Index(-1) - *margin;
  std::optional<int64_t> down = p.rows.findStride(context, value);
  std::optional<int64_t> across = p.columns.findStride(context, value);
  if (down && across)
    bounds.push_back({value, *down, *across});
}

void Mask::choose(const Point &corner, int64_t height, int64_t width, function_ref<void()> visible,
                  function_ref<void()> hidden) const {
  if (bounds.empty())
    return visible();
  p.b.note("masked-tiles");
  Indices greatest = llvm::map_to_vector<4>(bounds, [&](const Bound &bound) {
    return p.at(bound.value, corner) + std::max<int64_t>(bound.rowStride, 0) * (height - 1) +
           std::max<int64_t>(bound.columnStride, 0) * (width - 1);
  });
  auto side = [](function_ref<void()> body) {
    return [body] {
      body();
      return Values();
    };
  };
  p.b.branch(p.b.emitConditions(greatest), {}, side(visible), side(hidden));
}

} // namespace tenon::contraction
