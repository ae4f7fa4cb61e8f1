// Reductions, products and windows: linalg's named ops where they fit.
#include "Core/Linalg/Forms.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/Apply.h"
#include "Dialect/StableHLO/Window.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace tenon::to_linalg {

using Point = Builder::Point;
using stablehlo::Window;
using Axis = Window::Axis;

/// The maps of the terms of a reduce or dot_general, over its results and then its terms.
static SmallVector<AffineMap> getTermMaps(Builder &b, Operation *op) {
  size_t rank = getRank(op->getResult(0));
  // These have no range, so that a unit dimension keeps its loop.
  Indices loops(rank + getTermShape(op, b.indices).size());
  for (Index &loop : loops)
    loop = b.indices.variable({});
  SmallVector<AffineMap> maps;
  for (const Source &term :
       getTerm(op, Point(loops).take_front(rank), Point(loops).drop_front(rank), b.indices)) {
    auto dims = llvm::map_to_vector(term.index, [&](const Index &coordinate) {
      return b.getAffineDimExpr(llvm::find(loops, coordinate) - loops.begin());
    });
    maps.push_back(AffineMap::get(loops.size(), 0, dims, b.getContext()));
  }
  return maps;
}

namespace {
/// The operands of a reduce or reduce_window, in the types of its reducer.
struct Reduction {
  Reduction(Builder &b, Operation *op) {
    for (OpResult result : op->getResults()) {
      Value input = op->getOperand(result.getResultNumber());
      Value initial = op->getOperand(op->getNumResults() + result.getResultNumber());
      Type element = getElementType(result);
      inputs.push_back(b.convert(b.signless(input), getElementType(input), element));
      initials.push_back(b.convertScalar(b.read(initial), getElementType(initial), element));
      totals.push_back(b.fill(getSizes(result), initials.back()));
    }
  }

  Values inputs, initials, totals;
};
} // namespace

/// Dilates and pads `input`, whose dimensions from `first` on are the window's axes.
static Value padInput(Builder &b, const Window &window, Value input, Value element, size_t first) {
  Dims low(getRank(input)), high = low, interior = low;
  for (auto [i, axis] : llvm::enumerate(window.axes)) {
    low[first + i] = axis.low;
    high[first + i] = axis.high;
    interior[first + i] = axis.baseDilation - 1;
  }
  return b.pad(input, element, low, high, interior);
}

using WindowOp = Value (*)(Builder &, ValueRange, Value, ArrayRef<int64_t>, ArrayRef<int64_t>);

template <typename Op>
static Value createWindowOp(Builder &b, ValueRange inputs, Value output, ArrayRef<int64_t> strides,
                            ArrayRef<int64_t> dilations) {
  return Op::create(b, TypeRange(output.getType()), inputs, ValueRange(output),
                    b.getI64TensorAttr(strides), b.getI64TensorAttr(dilations))
      ->getResult(0);
}

/// The one of `Ops`, which have 1, 2, ... spatial dimensions, that has `count`; or null.
template <typename... Ops>
static WindowOp bySpatialRank(size_t count) {
  constexpr WindowOp ops[] = {createWindowOp<Ops>...};
  return count >= 1 && count <= sizeof...(Ops) ? ops[count - 1] : nullptr;
}

Values buildReduce(Builder &b, stablehlo::ReduceOp op) {
  Reduction reduction(b, op);
  size_t count = op->getNumResults();
  return b.generic(reduction.inputs, getTermMaps(b, op), reduction.totals,
                   op.getDimensions().size(), [&](ValueRange elements) {
                     Values arguments(elements.drop_front(count));
                     llvm::append_range(arguments, elements.take_front(count));
                     return applyRegion(b, op->getRegion(0), arguments);
                   });
}

static WindowOp findPooling(stablehlo::ReduceWindowOp op, bool isChannelsLast) {
  using namespace linalg;
  Operation *reducer = Reducer(op->getRegion(0)).getCombiner();
  Type element = getElementType(op->getResult(0));
  if (!reducer || !element.isSignlessIntOrFloat() || element.isInteger(1))
    return nullptr;
  size_t count = getRank(op->getResult(0)) - 2;
  if (isa<stablehlo::AddOp>(reducer))
    return isChannelsLast
               ? bySpatialRank<PoolingNwcSumOp, PoolingNhwcSumOp, PoolingNdhwcSumOp>(count)
               : bySpatialRank<PoolingNcwSumOp, PoolingNchwSumOp>(count);
  if (isa<stablehlo::MaxOp>(reducer))
    return isChannelsLast
               ? bySpatialRank<PoolingNwcMaxOp, PoolingNhwcMaxOp, PoolingNdhwcMaxOp>(count)
               : bySpatialRank<PoolingNcwMaxOp, PoolingNchwMaxOp>(count);
  if (isa<stablehlo::MinOp>(reducer) && isChannelsLast)
    return bySpatialRank<PoolingNwcMinOp, PoolingNhwcMinOp, PoolingNdhwcMinOp>(count);
  return nullptr;
}

Values buildReduceWindow(Builder &b, stablehlo::ReduceWindowOp op) {
  Reduction reduction(b, op);
  ArrayRef<int64_t> sizes = op.getWindowDimensions();
  Window window = Window::of(op);
  auto isKept = [&](size_t dim) { return sizes[dim] == 1 && window.axes[dim].stride == 1; };
  for (bool isChannelsLast : {true, false}) {
    WindowOp pool = findPooling(op, isChannelsLast);
    if (!pool || window.any(&Axis::crops) || !isKept(0) ||
        !isKept(isChannelsLast ? sizes.size() - 1 : 1))
      continue;
    auto spatial = [&](ArrayRef<int64_t> all) {
      return all.slice(isChannelsLast ? 1 : 2, all.size() - 2);
    };
    Value input = padInput(b, window, reduction.inputs[0], reduction.initials[0], 0);
    Value shape = b.empty(spatial(sizes), getElementType(input));
    return {pool(b, {input, shape}, reduction.totals[0], spatial(window.list(&Axis::stride)),
                 spatial(window.list(&Axis::dilation)))};
  }

  auto addTerm = [&](Point index, Point point, ValueRange totals) {
    Source term = getTerm(op, index, point, b.indices).front();
    Value isInside = term.conditions.empty() ? Value() : b.emitConditions(term.conditions);
    Values arguments(totals);
    for (auto [input, initial] : llvm::zip_equal(reduction.inputs, reduction.initials)) {
      Value element = b.read(input, term.index);
      arguments.push_back(isInside ? b.select(isInside, element, initial) : element);
    }
    return applyRegion(b, op->getRegion(0), arguments);
  };
  return b.accumulate(reduction.totals, getTermShape(op, b.indices), addTerm);
}

/// An operand of a named op that sums in `sum`. Such an op widens floats and signed integers.
static Value getFactor(Builder &b, Value operand, Type sum) {
  Type element = getElementType(operand);
  bool isWidenedByOp = element.isSignlessIntOrFloat() && !element.isInteger(1) &&
                       sum.isSignlessIntOrFloat() && isWidening(element, sum);
  return isWidenedByOp ? b.signless(operand) : b.convert(b.signless(operand), element, sum);
}

template <typename Op>
static bool hasMapsOf(ArrayRef<AffineMap> maps) {
  return llvm::equal(maps, Op::getDefaultIndexingMaps(maps.front().getContext()));
}

Value buildDot(Builder &b, stablehlo::DotGeneralOp op) {
  Type sum = getSumType(op);
  Values factors = {getFactor(b, op.getLhs(), sum), getFactor(b, op.getRhs(), sum)};
  Value total = b.fill(getSizes(op), b.zero(sum));
  SmallVector<AffineMap> maps = getTermMaps(b, op);
  size_t loops = maps.front().getNumDims(), rank = getRank(op);
  maps.push_back(b.getMultiDimIdentityMap(loops).getSliceMap(0, rank));

  if (hasMapsOf<linalg::MatmulOp>(maps)) {
    total = linalg::MatmulOp::create(b, factors, ValueRange(total))->getResult(0);
  } else if (hasMapsOf<linalg::BatchMatmulOp>(maps)) {
    total = linalg::BatchMatmulOp::create(b, factors, ValueRange(total))->getResult(0);
  } else if (loops > rank) {
    total = linalg::ContractOp::create(b, TypeRange(total.getType()), factors, ValueRange(total),
                                       b.getAffineMapArrayAttr(maps))
                ->getResult(0);
  } else {
    // `linalg.contract` must have a dimension to sum over.
    total = b.generic(factors, ArrayRef(maps).drop_back(), total, 0, [&](ValueRange x) {
      auto widen = [&](Value factor) {
        return sum.isUnsignedInteger() ? factor : b.convertScalar(factor, factor.getType(), sum);
      };
      Value lhs = widen(x[0]);
      return Values{b.multiplyAdd(lhs, widen(x[1]), x[2], sum)};
    })[0];
  }
  return b.convert(total, sum, getElementType(op));
}

static Dims join(ArrayRef<int64_t> first, ArrayRef<int64_t> second, ArrayRef<int64_t> third) {
  return llvm::to_vector_of<int64_t>(llvm::concat<const int64_t>(first, second, third));
}

/// The sums of `op` from a named op, or null if none fits.
static Value buildNamedConvolution(Builder &b, stablehlo::ConvolutionOp op, Type sum) {
  using namespace linalg;
  auto [in, kernel, out] = ConvDims(op);
  size_t count = in.spatial.size();
  Window window = Window::of(op);
  int64_t groups = op.getFeatureGroupCount(), features = getSizes(op)[out.feature];
  bool isDepthwise = groups > 1 && groups == getSizes(op.getLhs())[in.feature];
  if (count < 1 || count > 3 || window.any(&Axis::crops) || op.getBatchGroupCount() != 1 ||
      (groups > 1 && !isDepthwise) || llvm::any_of(window.axes, std::mem_fn(&Axis::isReversed)))
    return {};

  // The family is the one that leaves the input's features where they are, if any does.
  bool multiplies = isDepthwise && features != groups;
  bool isChannelsFirst = in.feature == 1 && !multiplies;
  auto getOrder = [&](const ConvLayout &layout) {
    return isChannelsFirst ? join(layout.outer, layout.feature, layout.spatial)
                           : join(layout.outer, layout.spatial, layout.feature);
  };
  Value input = b.transpose(getFactor(b, op.getLhs(), sum), getOrder(in));
  input = padInput(b, window, input, b.zero(getElementType(input)), isChannelsFirst ? 2 : 1);
  Value filter = b.transpose(getFactor(b, op.getRhs(), sum),
                             isChannelsFirst ? join(kernel.feature, kernel.outer, kernel.spatial)
                                             : join(kernel.spatial, kernel.outer, kernel.feature));
  Dims taps = window.list(&Axis::size);
  Dims shape = pick(getSizes(op), getOrder(out)), namedShape = shape;

  WindowOp named;
  if (multiplies) {
    named = bySpatialRank<DepthwiseConv1DNwcWcmOp, DepthwiseConv2DNhwcHwcmOp,
                          DepthwiseConv3DNdhwcDhwcmOp>(count);
    filter = b.reshape(filter, join(taps, groups, features / groups));
    namedShape = join(ArrayRef(shape).drop_back(), groups, features / groups);
  } else if (isDepthwise && isChannelsFirst) {
    named =
        bySpatialRank<DepthwiseConv1DNcwCwOp, DepthwiseConv2DNchwChwOp, DepthwiseConv3DNcdhwCdhwOp>(
            count);
    filter = b.reshape(filter, join(groups, taps, {}));
  } else if (isDepthwise) {
    named =
        bySpatialRank<DepthwiseConv1DNwcWcOp, DepthwiseConv2DNhwcHwcOp, DepthwiseConv3DNdhwcDhwcOp>(
            count);
    filter = b.reshape(filter, join(taps, groups, {}));
  } else if (isChannelsFirst) {
    named = bySpatialRank<Conv1DNcwFcwOp, Conv2DNchwFchwOp, Conv3DNcdhwFcdhwOp>(count);
  } else {
    named = bySpatialRank<Conv1DNwcWcfOp, Conv2DNhwcHwcfOp, Conv3DNdhwcDhwcfOp>(count);
  }
  Value total = named(b, {input, filter}, b.fill(namedShape, b.zero(sum)),
                      window.list(&Axis::stride), window.list(&Axis::dilation));
  return b.transpose(b.reshape(total, shape), getSortingPermutation(getOrder(out)));
}

Value buildConvolution(Builder &b, stablehlo::ConvolutionOp op) {
  Type sum = getSumType(op);
  auto addTerm = [&](Point index, Point point, ValueRange total) {
    SmallVector<Source, 2> sources = getTerm(op, index, point, b.indices);
    Values factors;
    for (const Source &source : sources)
      factors.push_back(
          b.convertScalar(b.read(source.tensor, source.index), getElementType(source.tensor), sum));
    Value next = b.multiplyAdd(factors[0], factors[1], total[0], sum);
    Point conditions = sources.front().conditions;
    return Values{conditions.empty() ? next
                                     : b.select(b.emitConditions(conditions), next, total[0])};
  };
  Value total = buildNamedConvolution(b, op, sum);
  if (!total)
    total =
        b.accumulate(b.fill(getSizes(op), b.zero(sum)), getTermShape(op, b.indices), addTerm)[0];
  return b.convert(total, sum, getElementType(op));
}

} // namespace tenon::to_linalg
