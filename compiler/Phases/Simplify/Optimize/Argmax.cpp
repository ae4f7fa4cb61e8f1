// A reducer of pairs must see its terms in order. The extreme, and then the least position that
// holds it, can each be found by vectors and threads.
#include "Phases/Simplify/Optimize/Argmax.h"

#include "Core/Canonical/Patterns.h"
#include "Core/Index/Index.h"
#include "Core/Ops/Builder.h"
#include "Core/Rewrites/Pairs.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static bool compares(Value value, ComparisonDirection direction, Value lhs, Value rhs) {
  auto op = value.getDefiningOp<CompareOp>();
  return op && op.getComparisonDirection() == direction && op.getLhs() == lhs &&
         op.getRhs() == rhs && op.getCompareType() != ComparisonType::TOTALORDER;
}

/// GT for the reducer of JAX's argmax, and LT for that of its argmin. Both keep the first NaN, or
/// else the first of the best.
static std::optional<ComparisonDirection> matchReducer(Block &body) {
  using enum ComparisonDirection;
  Value best = body.getArgument(0), bestAt = body.getArgument(1);
  Value term = body.getArgument(2), termAt = body.getArgument(3);
  auto value = body.back().getOperand(0).getDefiningOp<SelectOp>();
  auto position = body.back().getOperand(1).getDefiningOp<SelectOp>();
  if (!value || !position || value.getOnTrue() != best || value.getOnFalse() != term ||
      position.getOnTrue() != bestAt || position.getOnFalse() != termAt)
    return std::nullopt;
  auto wins = value.getPred().getDefiningOp<OrOp>();
  auto stays = position.getPred().getDefiningOp<OrOp>();
  auto ties = stays ? stays.getRhs().getDefiningOp<AndOp>() : nullptr;
  if (!wins || !ties || stays.getLhs() != wins.getResult() ||
      !compares(wins.getRhs(), NE, best, best) || !compares(ties.getLhs(), EQ, best, term) ||
      !compares(ties.getRhs(), LT, bestAt, termAt))
    return std::nullopt;
  for (ComparisonDirection direction : {GT, LT})
    if (compares(wins.getLhs(), direction, best, term))
      return direction;
  return std::nullopt;
}

/// Whether no term is worse than `initial`.
static bool isWorst(Value initial, bool isMax) {
  // The narrower floats have no reduction that may be reordered.
  if (std::optional<APFloat> real = getSplatFloat(initial))
    return getElementType(initial).getIntOrFloatBitWidth() >= 16 && real->isInfinity() &&
           real->isNegative() == isMax;
  std::optional<APInt> integer = getSplatInteger(initial);
  if (!integer)
    return false;
  if (isUnsigned(getElementType(initial)))
    return isMax ? integer->isMinValue() : integer->isMaxValue();
  return isMax ? integer->isMinSignedValue() : integer->isMaxSignedValue();
}

/// Whether `positions` counts along `dim`.
static bool countsAlong(Value positions, int64_t dim) {
  auto iota = positions.getDefiningOp<IotaOp>();
  Type element = getElementType(positions);
  int64_t extent = getSizes(positions)[dim];
  return iota && int64_t(iota.getIotaDimension()) == dim &&
         (element.isSignlessInteger(64) || (element.isSignlessInteger(32) && extent <= INT32_MAX));
}

namespace {
class ExtremeBuilder : public TensorBuilder {
public:
  using TensorBuilder::TensorBuilder;

  /// Reduces `input` as `like` does its own, but with the element op `Op`.
  template <typename Op>
  Value reduceLike(ReduceOp like, Value input, Value initial) {
    Type element = getElementType(input);
    auto op = ReduceOp::create(builder, loc,
                               TypeRange(withElementType(like.getResult(0).getType(), element)),
                               input, initial, like.getDimensions());
    fillRegion(op.getBody(), {element, element},
               [&](ValueRange pair) { return apply<Op>(pair[0], pair[1]); });
    return op.getResult(0);
  }
};

struct SplitArgmax : OpRewritePattern<ReduceOp> {
  SplitArgmax(MLIRContext *context, const Tuning &tuning)
      : OpRewritePattern(context), tuning(tuning) {}

  /// Such distances are not in memory, and are as cheap to compute across the rows as along them.
  bool isComputedInPairs(Value input) const {
    Operation *source = input.getDefiningOp();
    while (source && source->hasOneUse() && isElementOp(source) && source->getNumOperands() == 1)
      source = source->getOperand(0).getDefiningOp();
    auto reduce = dyn_cast_if_present<ReduceOp>(source);
    return reduce && reduce->hasOneUse() && reducesPairs(reduce, tuning);
  }

  /// Otherwise one pass has vectors across its results.
  bool repays(Value input, int64_t dim) const {
    IndexContext context;
    Indices shape = context.shapeOf(input);
    const Tuning::Parts &parts = tuning.parts;
    if (estimate(product(ArrayRef(shape).take_front(dim))) >= parts.vectorElements &&
        isComputedInPairs(input))
      return false;
    return estimate(shape[dim]) >= parts.minTerms &&
           estimate(product(ArrayRef(shape).drop_front(dim + 1))) < tuning.vectorLanes;
  }

  LogicalResult matchAndRewrite(ReduceOp op, PatternRewriter &rewriter) const override {
    if (op.getNumResults() != 2 || op.getDimensions().size() != 1)
      return failure();
    Value input = op.getInputs()[0], positions = op.getInputs()[1];
    int64_t dim = op.getDimensions().front();
    std::optional<ComparisonDirection> direction = matchReducer(op.getBody().front());
    bool isMax = direction == ComparisonDirection::GT;
    std::optional<APInt> first = getSplatInteger(op.getInitValues()[1]);
    if (!direction || !countsAlong(positions, dim) || !first || !first->isZero() ||
        !isWorst(op.getInitValues()[0], isMax) || !repays(input, dim))
      return failure();
    bool isFloat = isa<FloatType>(getElementType(input));
    if (isFloat && !op.getResult(0).use_empty())
      return rewriter.notifyMatchFailure(op, "the extreme may be a zero of the other sign");

    ExtremeBuilder b(rewriter, op);
    Value extreme = isMax ? b.reduceLike<MaxOp>(op, input, op.getInitValues()[0])
                          : b.reduceLike<MinOp>(op, input, op.getInitValues()[0]);
    Extents shape = getExtents(input);
    Value isBest = b.compare(ComparisonDirection::EQ, input,
                             b.broadcast(extreme, shape, getOtherDims(getRank(input), dim)));
    if (isFloat)
      isBest = b.apply<OrOp>(isBest, b.compare(ComparisonDirection::NE, input, input));
    int64_t none = llvm::maxIntN(first->getBitWidth());
    Value found =
        b.reduceLike<MinOp>(op, b.apply<SelectOp>(isBest, positions, b.splatLike(positions, none)),
                            b.scalar(getElementType(positions), none));
    if (ShapedType::isDynamic(getSizes(input)[dim]))
      found = b.apply<SelectOp>(b.compare(ComparisonDirection::EQ, found, b.splatLike(found, none)),
                                b.splatLike(found, 0), found);
    return replace(rewriter, op, {extreme, found});
  }

  Tuning tuning;
};
} // namespace

void populateArgmaxPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add<SplitArgmax>(patterns.getContext(), tuning);
}

} // namespace tenon
