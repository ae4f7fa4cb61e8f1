#include "Targets/Cpu/Contraction/PaddedCopy.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::contraction {

/// Elements up to this far apart are loaded in whole vectors and shuffled.
static constexpr int64_t kMaxShuffledStride = 4;
/// The side of the squares that are transposed. A larger one is much more code, and hardly faster.
static constexpr int64_t kMaxSide = 8;
/// A longer line is cut into stretches for threads to share, since it may be the only one.
static constexpr int64_t kStretch = 8192;

/// The dimensions but `except` along which `offset` is contiguous, the outermost first.
static SmallVector<int64_t> findRun(const Index &offset, ArrayRef<Index> index,
                                    ArrayRef<Index> extents, int64_t except) {
  SmallVector<int64_t> run;
  Index length = 1;
  for (size_t found = 0; found == run.size(); ++found)
    for (auto [number, variable] : llvm::enumerate(index))
      if (int64_t(number) != except && !llvm::is_contained(run, number) &&
          offset.substitute(variable, variable + 1) - offset == length) {
        run.insert(run.begin(), number);
        length = length * extents[number];
        break;
      }
  return run;
}

PaddedCopy::PaddedCopy(Evaluator &b, Value tensor, ArrayRef<Dimension> order, Type element)
    : order(order), element(element), extents(b.indices.shapeOf(tensor)) {
  for (const Dimension &dimension : order)
    shape.push_back(extents[dimension.number] + dimension.low + dimension.high);
  pointer = b.scratch(product(shape) * getBytes(element));

  Indices index = b.indices.counters(extents);
  Index offset = Operand::of(b, tensor, index).offset;
  int64_t innermost = order.back().number;
  auto isPadded = [](const Dimension &dimension) { return dimension.low || dimension.high; };
  std::optional<int64_t> stride = offset.getStride(index[innermost]);
  bool isShuffled = stride && std::abs(*stride) <= kMaxShuffledStride;
  SmallVector<int64_t> run = findRun(offset, index, extents, innermost);
  if (!isShuffled && !run.empty()) {
    copyTransposed(b, std::exchange(tensor, nullptr), run);
    if (llvm::none_of(order, isPadded))
      return;
  }
  // Vectors that crossed from one strided run into the next would be loaded lane by lane.
  bool isApart = tensor && stride != 1 && estimate(extents[innermost]) >= kMaxSide;
  size_t split = order.size() - (isPadded(order.back()) || isApart ? 1 : 2);
  Index inner = product(ArrayRef(shape).drop_front(split + 1));
  Index length = extents[order[split].number] * inner;
  // An empty line still has padding.
  Indices items = {product(ArrayRef(shape).take_front(split)),
                   tensor ? max(ceilDiv(length, kStretch), 1) : 1};
  double elements = tensor ? std::min<double>(estimate(length), kStretch) : estimate(inner);
  forItems(b, product(items), elements * getBytes(element) / 8 + 10, [&](const Index &item) {
    Indices at = delinearize(item, items);
    fillLine(b, tensor, split, at[0], tensor ? Span(length, kStretch, at[1]) : Span(length));
  });
}

Value PaddedCopy::read(Evaluator &b, Value tensor, ArrayRef<Index> index, int64_t width) const {
  Value value = b.evaluate(tensor, index);
  Type source = getElementTypeOrSelf(tensor);
  return b.splat(source == element ? value : b.convert(value, source, element), width);
}

/// Covers `begin` up to `end`, a part of `extent`, with pieces of `size`. The last one overlaps its
/// neighbour, which needs no code of its own, if the extent is known to allow that.
static void cover(KernelBuilder &b, const Index &begin, const Index &end, const Index &extent,
                  int64_t size, function_ref<void(const Index &, int64_t)> body) {
  std::optional<int64_t> known = extent.getConstant();
  if (!known)
    return forChunks(b, Span(end - begin), size,
                     [&](const Index &start, int64_t count) { body(begin + start, count); });
  size = std::min(size, *known);
  b.loop(0, ceilDiv(end - begin, size), [&](const Index &piece) {
    body(b.assume(min(begin + piece * size, *known - size), {0, *known - size}), size);
  });
}

void PaddedCopy::copyTransposed(Evaluator &b, Value tensor, ArrayRef<int64_t> run) const {
  int64_t side = std::min(b.target.vectorBytes / getBytes(element), kMaxSide);
  int64_t innermost = order.back().number;
  Indices runShape = llvm::map_to_vector<4>(run, [&](int64_t number) { return extents[number]; });
  Index rows = product(runShape), columns = extents[innermost];
  // A band of rows is a few cache lines of each column in the tensor. The last takes what is left.
  constexpr int64_t kBand = 64;
  Index bands = max(floorDiv(rows, kBand), 1);
  Indices items = extents;
  for (int64_t number : run)
    items[number] = 1;
  items[innermost] = 1;
  items.push_back(bands);

  forItems(b, product(items), estimate(columns) * kBand / 2, [&](const Index &item) {
    Indices index = delinearize(item, items);
    Index band = index.pop_back_val();
    auto moveTo = [&](const Index &row, const Index &column) {
      for (auto [number, at] : llvm::zip_equal(run, delinearize(row, runShape)))
        index[number] = at;
      index[innermost] = column;
    };
    auto copySquare = [&](const Index &row, int64_t height, const Index &column, int64_t count) {
      Values square(side, emitZero(b, element, side));
      for (int64_t i = 0; i < count; ++i) {
        moveTo(row + b.indices.lanes(height), column + i);
        square[i] = padWithZeros(b, read(b, tensor, index, height), side);
      }
      transpose(b, square);
      for (int64_t i = 0; i < height; ++i) {
        moveTo(row + i, column + b.indices.lanes(count));
        b.store(b.pickLanes(square[i], llvm::to_vector(llvm::seq(count))), pointer,
                at(index).offset, element);
      }
    };
    Index end = bands == 1 ? rows : min((band + 1 + max(band + 2 - bands, 0)) * kBand, rows);
    cover(b, band * kBand, end, rows, side, [&](const Index &row, int64_t height) {
      cover(b, 0, columns, columns, side,
            [&](const Index &column, int64_t count) { copySquare(row, height, column, count); });
    });
  });
}

void PaddedCopy::fillLine(Evaluator &b, Value tensor, size_t split, const Index &line,
                          const Span &stretch) const {
  int64_t width = b.target.vectorBytes / getBytes(element);
  Indices index(extents.size()), bounds, lineShape;
  Indices outer = delinearize(line, ArrayRef(shape).take_front(split));
  for (auto [dimension, position] : llvm::zip(order, outer)) {
    Index &source = index[dimension.number] = position - dimension.low;
    if (dimension.low != 0)
      bounds.push_back(source);
    if (dimension.high != 0)
      bounds.push_back(extents[dimension.number] - 1 - source);
  }
  for (const Dimension &dimension : ArrayRef(order).drop_front(split))
    lineShape.push_back(extents[dimension.number]);

  Index inner = product(ArrayRef(lineShape).drop_front()), length = product(lineShape);
  Index first = line * shape[split] * inner + inner * order[split].low;
  auto clear = [&](const Index &begin, const Index &count) {
    forChunks(b, Span(count), width, [&](const Index &start, int64_t lanes) {
      b.store(emitZero(b, element, lanes), pointer, begin + start + b.indices.lanes(lanes),
              element);
    });
  };
  b.when({stretch.begin * -1}, [&] {
    clear(first - inner * order[split].low, inner * order[split].low);
    clear(first + length, inner * order[split].high);
  });
  if (!bounds.empty()) {
    Index least = bounds.front();
    for (const Index &bound : bounds)
      least = min(least, bound);
    b.when({Index(-1) - least}, [&] { clear(first + stretch.begin, stretch.count); });
  }
  if (!tensor)
    return;
  b.when(bounds, [&] {
    forChunks(b, stretch, width, [&](const Index &start, int64_t lanes) {
      Index position = stretch.begin + start + b.indices.lanes(lanes);
      for (auto [dimension, at] :
           llvm::zip_equal(ArrayRef(order).drop_front(split), delinearize(position, lineShape)))
        index[dimension.number] = at;
      b.store(read(b, tensor, index, lanes), pointer, first + position, element);
    });
  });
}

Operand PaddedCopy::at(ArrayRef<Index> index) const {
  Indices inCopy;
  for (const Dimension &dimension : order)
    inCopy.push_back(index[dimension.number] + dimension.low);
  return Operand::in(pointer, linearize(inCopy, shape), element);
}

} // namespace tenon::contraction
