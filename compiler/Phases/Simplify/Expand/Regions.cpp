// Kernels inline only regions of rank-0 element ops. An op with any other region becomes loops that
// take one element at a time and run a copy of the region, in the same order of work.
#include "Core/Ops/LoopBuilder.h"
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

/// Windows that slide over an operand once it is padded and flattened. Element `j` of window `i`
/// is at `starts[i] + offsets[j]`.
struct Windows {
  Dims low, high, interior, paddedSizes;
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
  Windows getWindows(Value input, Value output, ArrayRef<int64_t> window);
  Value pad(Value input, Value padding, const Windows &windows);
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

static Dims getListOrOnes(Operation *op, StringRef name, size_t rank) {
  auto list = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return list ? Dims(list.asArrayRef()) : Dims(rank, 1);
}

Windows Lowering::getWindows(Value input, Value output, ArrayRef<int64_t> window) {
  Windows windows;
  auto padding = op->getAttrOfType<DenseIntElementsAttr>("padding");
  Dims dilations = getListOrOnes(op, "base_dilations", window.size());
  for (auto [dim, size, dilation] : llvm::enumerate(getSizes(input), dilations)) {
    int64_t low = padding ? padding.getValues<int64_t>()[2 * dim] : 0;
    int64_t high = padding ? padding.getValues<int64_t>()[2 * dim + 1] : 0;
    windows.low.push_back(low);
    windows.high.push_back(high);
    windows.interior.push_back(dilation - 1);
    windows.paddedSizes.push_back(low + (size ? (size - 1) * dilation + 1 : 0) + high);
  }
  Dims strides = computeSuffixProduct(windows.paddedSizes);
  auto scale = [&](StringRef name) {
    return computeElementwiseMul(strides, getListOrOnes(op, name, window.size()));
  };
  windows.starts = getOffsets(getSizes(output), scale("window_strides"));
  windows.offsets = getOffsets(window, scale("window_dilations"));
  return windows;
}

Value Lowering::pad(Value input, Value padding, const Windows &windows) {
  return b.flatten(PadOp::create(builder, op->getLoc(), getType(input).clone(windows.paddedSizes),
                                 input, padding, windows.low, windows.high, windows.interior));
}

Values Lowering::lower(ReduceWindowOp reduce) {
  Windows windows =
      getWindows(reduce.getInputs()[0], reduce.getResult(0), reduce.getWindowDimensions());
  Values inputs;
  for (auto [input, init] : llvm::zip_equal(reduce.getInputs(), reduce.getInitValues()))
    inputs.push_back(pad(input, init, windows));
  return generate([&](Value i) {
    Value start = b.load(windows.starts, i);
    auto combine = [&](Value j, ValueRange partial) {
      Value position = b.add(start, b.load(windows.offsets, j));
      return b.call(reduce.getBody(), join(partial, b.loadEach(inputs, position)));
    };
    return b.loop(countElements(windows.offsets), reduce.getInitValues(), combine);
  });
}

Values Lowering::lower(SelectAndScatterOp scatter) {
  Value operand = b.flatten(scatter.getOperand()), source = b.flatten(scatter.getSource());
  Value init = b.broadcast(scatter.getInitValue(), getExtents(operand));
  if (isEmptyTensor(source.getType()))
    return {init};
  Windows windows = getWindows(scatter.getOperand(), scatter.getSource(),
                               getListOrOnes(op, "window_dimensions", getRank(op->getResult(0))));
  // Padding has the position -1, and is never selected.
  Value none = b.index(-1), positions = b.iota(getExtents(operand), builder.getI64Type(), 0);
  positions = pad(b.reshape(positions, getExtents(scatter.getOperand())), none, windows);
  return b.loop(countElements(source), init, [&](Value i, ValueRange result) {
    Value start = b.load(windows.starts, i);
    auto compete = [&](Value j, ValueRange best) -> Values {
      Value next = b.load(positions, b.add(start, b.load(windows.offsets, j)));
      Value keeps =
          b.call(scatter.getSelect(), {b.load(operand, best[0]), b.load(operand, next)})[0];
      keeps = b.apply<OrOp>(b.both(b.less(none, best[0]), keeps), b.atLeast(none, next));
      return {b.select(keeps, best[0], next)};
    };
    Value selected = b.loop(countElements(windows.offsets), none, compete)[0];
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
