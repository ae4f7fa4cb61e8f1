// Kernels inline only regions of rank-0 element ops. An op with any other region becomes loops that
// take one element at a time and run a copy of the region, in the same order of work.
#include "Core/Ops/LoopBuilder.h"
#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using Values = LoopBuilder::Values;

#define GEN_PASS_DEF_REGIONSTOLOOPSPASS
#include "Phases/Simplify/Passes.h.inc"

static int64_t countElements(Value value) { return getType(value).getNumElements(); }

static Values join(ValueRange first, ValueRange second) {
  Values values(first);
  llvm::append_range(values, second);
  return values;
}

namespace {

/// In an operand that is padded and flattened, tap `j` at place `i` is at `starts[i] + offsets[j]`.
struct Taps {
  Value starts, offsets;
};

/// Each `lower` returns the op's results, in any shape that has their elements in order.
class Lowering {
public:
  Lowering(OpBuilder &builder, Operation *op) : builder(builder), op(op), b(builder, op) {}

  Values lower(MapOp map);
  Values lower(ReduceOp reduce);
  Values lower(ReduceWindowOp reduce);
  Values lower(SelectAndScatterOp scatter);
  Values lower(ScatterOp scatter);
  Values lower(SortOp sort);

private:
  Values flatten(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return b.flatten(value); });
  }
  Values generate(function_ref<Values(Value position)> getElements);
  Value getOffsets(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides);
  Taps locateTaps(const Window &window, Value input, Value output);
  Value pad(const Window &window, Value input, Value padding);
  Value getDestinations(ScatterOp scatter);
  Values mergeRuns(SortOp sort, ValueRange from, int64_t length, Value run);

  OpBuilder &builder;
  Operation *op;
  LoopBuilder b;
};

} // namespace

Values Lowering::generate(function_ref<Values(Value)> getElements) {
  auto zeros = llvm::map_to_vector(op->getResultTypes(),
                                   [&](Type type) { return b.flatten(b.zeros(type)); });
  return b.loop(countElements(zeros[0]), zeros, [&](Value position, ValueRange results) {
    return b.storeEach(results, getElements(position), position);
  });
}

Values Lowering::lower(MapOp map) {
  Values inputs = flatten(map.getInputs());
  return generate([&](Value i) { return b.call(map.getComputation(), b.loadEach(inputs, i)); });
}

Values Lowering::lower(ReduceOp reduce) {
  ArrayRef<int64_t> sizes = getSizes(reduce.getInputs()[0]);
  Dims kept = getOtherDims(sizes.size(), reduce.getDimensions());
  Dims reduced = getOtherDims(sizes.size(), kept);
  int64_t terms = llvm::product_of(pick(sizes, reduced));
  auto inputs = llvm::map_to_vector(reduce.getInputs(), [&](Value input) {
    return b.flatten(b.regroup(input, {kept, reduced}));
  });
  return generate([&](Value i) {
    return b.loop(terms, reduce.getInitValues(), [&](Value j, ValueRange partial) {
      Value position = b.add(b.with<MulOp>(i, terms), j);
      return b.call(reduce.getBody(), join(partial, b.loadEach(inputs, position)));
    });
  });
}

//===------------------------------------------------------------------------------------------===//
// Windows
//===------------------------------------------------------------------------------------------===//

/// For each index into `sizes`, in order, its product with `strides`.
Value Lowering::getOffsets(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides) {
  Extents shape = b.getShape(sizes);
  Value sum = b.broadcast(b.index(0), shape);
  for (auto [dim, stride] : llvm::enumerate(strides))
    sum = b.add(sum, b.with<MulOp>(b.iota(shape, builder.getI64Type(), dim), stride));
  return b.flatten(sum);
}

static Dims getPaddedSizes(const Window &window, Value input) {
  Dims sizes(getSizes(input));
  for (auto [size, axis] : llvm::zip_equal(sizes, window.axes))
    size = axis.getPaddedSize(size);
  return sizes;
}

Taps Lowering::locateTaps(const Window &window, Value input, Value output) {
  Dims strides = computeSuffixProduct(getPaddedSizes(window, input));
  auto scale = [&](int64_t Window::Axis::*step) {
    return computeElementwiseMul(strides, window.list(step));
  };
  return {getOffsets(getSizes(output), scale(&Window::Axis::stride)),
          getOffsets(window.list(&Window::Axis::size), scale(&Window::Axis::dilation))};
}

Value Lowering::pad(const Window &window, Value input, Value padding) {
  Dims interior =
      llvm::map_to_vector(window.axes, [](auto &axis) { return axis.baseDilation - 1; });
  return b.flatten(PadOp::create(
      builder, op->getLoc(), getType(input).clone(getPaddedSizes(window, input)), input, padding,
      window.list(&Window::Axis::low), window.list(&Window::Axis::high), interior));
}

Values Lowering::lower(ReduceWindowOp reduce) {
  Window window = Window::of(op);
  Taps taps = locateTaps(window, reduce.getInputs()[0], reduce.getResult(0));
  Values inputs;
  for (auto [input, init] : llvm::zip_equal(reduce.getInputs(), reduce.getInitValues()))
    inputs.push_back(pad(window, input, init));
  return generate([&](Value i) {
    Value start = b.load(taps.starts, i);
    auto combine = [&](Value j, ValueRange partial) {
      Value position = b.add(start, b.load(taps.offsets, j));
      return b.call(reduce.getBody(), join(partial, b.loadEach(inputs, position)));
    };
    return b.loop(countElements(taps.offsets), reduce.getInitValues(), combine);
  });
}

Values Lowering::lower(SelectAndScatterOp scatter) {
  Value operand = b.flatten(scatter.getOperand()), source = b.flatten(scatter.getSource());
  Value init = b.broadcast(scatter.getInitValue(), getExtents(operand));
  if (isEmptyTensor(source.getType()))
    return {init};
  Window window = Window::of(op);
  Taps taps = locateTaps(window, scatter.getOperand(), scatter.getSource());
  // Padding has the position -1, and is never selected.
  Value none = b.index(-1), positions = b.iota(getExtents(operand), builder.getI64Type(), 0);
  positions = pad(window, b.reshape(positions, getExtents(scatter.getOperand())), none);
  return b.loop(countElements(source), init, [&](Value i, ValueRange result) {
    Value start = b.load(taps.starts, i);
    auto compete = [&](Value j, ValueRange best) -> Values {
      Value next = b.load(positions, b.add(start, b.load(taps.offsets, j)));
      Value keeps =
          b.call(scatter.getSelect(), {b.load(operand, best[0]), b.load(operand, next)})[0];
      keeps = b.apply<OrOp>(b.both(b.less(none, best[0]), keeps), b.atLeast(none, next));
      return {b.select(keeps, best[0], next)};
    };
    Value selected = b.loop(countElements(taps.offsets), none, compete)[0];
    auto update = [&] {
      Values arguments{b.load(result[0], selected), b.load(source, i)};
      return b.storeEach(result, b.call(scatter.getScatter(), arguments), selected);
    };
    return b.when(b.less(none, selected), update, result);
  });
}

//===------------------------------------------------------------------------------------------===//
// Scatter
//===------------------------------------------------------------------------------------------===//

/// For each update, the position in the flattened inputs that it goes to, or -1.
Value Lowering::getDestinations(ScatterOp scatter) {
  ScatterDimensionNumbersAttr dims = scatter.getScatterDimensionNumbers();
  ArrayRef<int64_t> sizes = getSizes(scatter.getResult(0));
  Extents shape = getExtents(scatter.getUpdates()[0]);
  Dims scattered = getOtherDims(shape.size(), dims.getUpdateWindowDims());
  int64_t vectorDim = dims.getIndexVectorDim();
  Type i64 = builder.getI64Type();
  Value indices = scatter.getScatterIndices();
  if (getElementType(indices).isUnsignedInteger(64))
    indices = b.with<MinOp>(indices, INT64_MAX);
  indices = b.convert(vectorDim == getRank(indices) ? b.appendUnitDim(indices) : indices, i64);

  Value position = b.broadcast(b.index(0), shape);
  Values index(sizes.size(), position);
  Dims dropped(dims.getInsertedWindowDims());
  llvm::append_range(dropped, dims.getInputBatchingDims());
  for (auto [dim, from] :
       llvm::zip_equal(getOtherDims(sizes.size(), dropped), dims.getUpdateWindowDims()))
    index[dim] = b.iota(shape, i64, from);
  for (auto [dim, from] :
       llvm::zip_equal(dims.getInputBatchingDims(), dims.getScatterIndicesBatchingDims()))
    index[dim] = b.iota(shape, i64, scattered[from - (from > vectorDim)]);
  Value isInside = b.atLeast(position, position);
  for (auto [component, dim] : llvm::enumerate(dims.getScatterDimsToOperandDims())) {
    Value start = b.broadcast(b.pickAlong(indices, vectorDim, component), shape, scattered);
    index[dim] = b.add(index[dim], start);
    if (scatter->hasAttr(kDropsWindowsAttrName))
      isInside = b.both(isInside, b.isBelow(start, sizes[dim] - getWindowSizes(scatter)[dim] + 1));
  }
  for (auto [coordinate, size] : llvm::zip_equal(index, sizes)) {
    position = b.add(b.with<MulOp>(position, size), coordinate);
    isInside = b.both(isInside, b.isBelow(coordinate, size));
  }
  return b.flatten(b.select(isInside, position, b.splatLike(position, -1)));
}

Values Lowering::lower(ScatterOp scatter) {
  Value destinations = getDestinations(scatter);
  Values updates = flatten(scatter.getUpdates()), inputs = flatten(scatter.getInputs());
  return b.loop(countElements(destinations), inputs, [&](Value i, ValueRange results) {
    Value position = b.load(destinations, i);
    auto update = [&] {
      Values arguments = join(b.loadEach(results, position), b.loadEach(updates, i));
      return b.storeEach(results, b.call(scatter.getUpdateComputation(), arguments), position);
    };
    return b.when(b.atLeast(position, b.index(0)), update, results);
  });
}

//===------------------------------------------------------------------------------------------===//
// Sort
//===------------------------------------------------------------------------------------------===//

/// Merges each pair of sorted runs, within rows of `length` elements that lie end to end.
Values Lowering::mergeRuns(SortOp sort, ValueRange from, int64_t length, Value run) {
  auto step = [&](Value next, ValueRange carries) {
    Value column = b.with<RemOp>(next, length);
    Value begin = b.sub(next, b.apply<AndOp>(column, b.with<SubtractOp>(b.add(run, run), 1)));
    Value rowEnd = b.with<AddOp>(b.sub(next, column), length);
    Value middle = b.min(b.add(begin, run), rowEnd), end = b.min(b.add(middle, run), rowEnd);
    Value left = b.select(b.less(begin, next), carries.back(), begin);
    Value right = b.add(middle, b.sub(next, left));
    Values lefts = b.loadEach(from, left), rights = b.loadEach(from, right), arguments, taken;
    for (auto [first, second] : llvm::zip_equal(rights, lefts))
      arguments.append({first, second});
    Value isRightFirst = b.call(sort.getComparator(), arguments)[0];
    Value takesRight =
        b.apply<OrOp>(b.atLeast(left, middle), b.both(b.less(right, end), isRightFirst));
    for (auto [first, second] : llvm::zip_equal(rights, lefts))
      taken.push_back(b.select(takesRight, first, second));
    return join(b.storeEach(carries.drop_back(), taken, next),
                b.select(takesRight, left, b.with<AddOp>(left, 1)));
  };
  Values inits = llvm::map_to_vector(from.getTypes(), [&](Type type) { return b.zeros(type); });
  Values merged = b.loop(countElements(from[0]), join(inits, b.index(0)), step);
  merged.pop_back();
  return merged;
}

Values Lowering::lower(SortOp sort) {
  int64_t dim = sort.getDimension(), length = getSizes(sort.getResult(0))[dim];
  Dims order = getOtherDims(getRank(sort.getResult(0)), dim);
  order.push_back(dim);
  Values values =
      llvm::map_to_vector(sort.getInputs(), [&](Value input) { return b.regroup(input, order); });
  values = b.loop(llvm::Log2_64_Ceil(length), values, [&](Value pass, ValueRange from) {
    return mergeRuns(sort, from, length, b.apply<ShiftLeftOp>(b.index(1), pass));
  });
  Extents shape = pick(getExtents(sort.getResult(0)), order);
  for (Value &value : values)
    value = b.transpose(b.reshape(value, shape), invertPermutationVector(order));
  return values;
}

static bool fitsKernel(Region &region) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(region, captured);
  return isScalarRegion(region) && llvm::all_of(captured, [](Value value) {
           return value.getDefiningOp<stablehlo::ConstantOp>();
         });
}

static bool takesScalars(Region &region) {
  return llvm::all_of(region.getArguments(), [](Value value) { return getRank(value) == 0; });
}

template <typename Op>
static void lowerIfNeeded(RewriterBase &rewriter, Op op) {
  if (llvm::all_of(op->getRegions(), fitsKernel) || !llvm::all_of(op->getRegions(), takesScalars) ||
      !llvm::all_of(op->getOperands(), isStatic) || isEmptyTensor(op->getResult(0).getType()))
    return;
  Values results = Lowering(rewriter, op).lower(op);
  for (auto [value, result] : llvm::zip_equal(results, op->getResults()))
    value = TensorBuilder(rewriter, op).reshape(value, getExtents(result));
  rewriter.replaceOp(op, results);
}

namespace {
struct RegionsToLoopsPass : impl::RegionsToLoopsPassBase<RegionsToLoopsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op)
          .Case<MapOp, ReduceOp, ReduceWindowOp, SelectAndScatterOp, ScatterOp, SortOp>(
              [&](auto typed) { lowerIfNeeded(rewriter, typed); });
    });
  }
};
} // namespace

} // namespace tenon
