#include "Targets/Cpu/Contraction/Pack.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::contraction {

PackedPanels::PackedPanels(const Product &product, int64_t members, int64_t depth,
                           int64_t panelWidth)
    : product(product), panelWidth(panelWidth),
      pitch(spreadPitch(depth * panelWidth, product.element)),
      pointer(product.b.scratch(llvm::divideCeilSigned(members, panelWidth) * pitch *
                                getBytes(product.element))) {}

Index PackedPanels::offsetOf(const Index &panel, const Index &member, const Index &depth) const {
  return panel * pitch + depth * panelWidth + member;
}

Value PackedPanels::load(const Index &panel, const Index &member, const Index &depth) const {
  return product.b.load(pointer, offsetOf(panel, member, depth), product.element);
}

void PackedPanels::store(Value value, const Index &panel, const Index &member,
                         const Index &depth) const {
  product.b.store(value, pointer, offsetOf(panel, member, depth), product.element);
}

void PackedPanels::copy(const OperandBlock &block) const {
  Evaluator &b = product.b;
  auto forVectors = [&](int64_t count, function_ref<void(const Index &, int64_t)> body) {
    for (int64_t first = 0; first < count; first += product.width) {
      int64_t width = std::min(product.width, count - first);
      body(b.indices.lanes(width) + first, width);
    }
  };
  const Index &members = block.members.count;
  if (block.members.getRemainder(panelWidth) != 0)
    b.when({mod(members, panelWidth) - 1}, [&] {
      b.loop(0, block.depth.count, [&](const Index &depth) {
        forVectors(panelWidth, [&](const Index &member, int64_t width) {
          store(emitZero(b, product.element, width), floorDiv(members, panelWidth), member, depth);
        });
      });
    });
  auto copyChunk = [&](const Index &start, int64_t count, const Index &depth) {
    forVectors(count, [&](const Index &member, int64_t width) {
      store(block.read(start + member, depth, width), floorDiv(start, panelWidth),
            mod(start, panelWidth) + member, depth);
    });
  };
  if (members.getRange().max <= panelWidth)
    return forChunks(b, block.members, panelWidth, [&](const Index &start, int64_t count) {
      b.loop(0, block.depth.count, [&](const Index &depth) { copyChunk(start, count, depth); });
    });
  b.loop(0, block.depth.count, [&](const Index &depth) {
    forChunks(b, block.members, panelWidth,
              [&](const Index &start, int64_t count) { copyChunk(start, count, depth); });
  });
}

void PackedPanels::copyStep(const Index &members, const Index &depth,
                            function_ref<Value(const Index &)> read) const {
  product.b.loop(0, members, [&](const Index &member) {
    store(read(member), floorDiv(member, panelWidth), mod(member, panelWidth), depth);
  });
}

void PackedPanels::copyTransposed(const OperandBlock &block) const {
  Evaluator &b = product.b;
  int64_t width = product.width, side = std::min(panelWidth, width);
  int64_t unit = block.fillsPanels ? panelWidth : side;
  bool isRagged = block.members.getRemainder(unit) != 0;
  Index groups = ceilDiv(block.members.count, unit) * (unit / side);
  b.loop(0, groups, [&](const Index &group) {
    Index panel = floorDiv(group, panelWidth / side);
    Index lanes = mod(group, panelWidth / side) * side + b.indices.lanes(side);
    auto copyChunk = [&](const Index &start, int64_t count) {
      Index depth = start + b.indices.lanes(count);
      if (side == 1)
        return store(block.read(group, depth, count), panel, 0, depth);
      Values square;
      for (int64_t i = 0; i < side; ++i) {
        Index member = group * side + i;
        member = isRagged ? min(member, block.members.count - 1) : member;
        square.push_back(padWithZeros(b, block.read(member, depth, count), width));
      }
      transpose(b, square);
      for (int64_t step = 0; step < count; ++step)
        store(square[step], panel, lanes, start + step);
    };
    // A last chunk that overlaps the one before it needs no code of its own.
    const Index &depth = block.depth.count;
    if (depth.getRange().min < width || block.depth.getRemainder(width) == 0)
      return forChunks(b, block.depth, width, copyChunk);
    b.loop(0, ceilDiv(depth, width),
           [&](const Index &chunk) { copyChunk(min(chunk * width, depth - width), width); });
  });
}

PaddedCopy::PaddedCopy(Evaluator &b, Value tensor, ArrayRef<Dimension> order, Type element)
    : order(order), element(element) {
  Indices extents = b.indices.shapeOf(tensor);
  // A line of the copy is dimension `split` and those inside it, which have no padding.
  size_t split = order.size() - 2;
  if (order.back().low != 0 || order.back().high != 0)
    ++split;
  for (const Dimension &dimension : order)
    shape.push_back(extents[dimension.number] + dimension.low + dimension.high);
  pointer = b.scratch(product(shape) * getBytes(element));
  Indices index = b.indices.counters(extents);
  bool isPadded =
      llvm::any_of(order, [](auto dimension) { return dimension.low || dimension.high; });
  if (!isPadded &&
      Operand::of(b, tensor, index).offset.getStride(index[order.back().number]) != 1) {
    copyTransposed(b, tensor);
    return;
  }
  double lineBytes = estimate(product(ArrayRef(shape).drop_front(split))) * getBytes(element);
  forItems(b, product(ArrayRef(shape).take_front(split)), lineBytes / 8 + 10,
           [&](const Index &line) { copyLine(b, tensor, split, line); });
}

Value PaddedCopy::read(Evaluator &b, Value tensor, ArrayRef<Index> index, int64_t width) const {
  Value value = b.evaluate(tensor, index);
  Type source = getElementTypeOrSelf(tensor);
  return b.splat(source == element ? value : b.convert(value, source, element), width);
}

/// Treats the copy as a matrix whose columns are its innermost dimension.
void PaddedCopy::copyTransposed(Evaluator &b, Value tensor) const {
  int64_t width = b.target.vectorBytes / getBytes(element);
  ArrayRef<Index> outer = ArrayRef(shape).drop_back();
  Index rows = product(outer), columns = shape.back();
  auto copySquare = [&](const Index &row, int64_t height, const Index &column, int64_t count) {
    Indices index(order.size());
    for (auto [dimension, at] : llvm::zip(order, delinearize(row + b.indices.lanes(height), outer)))
      index[dimension.number] = at;
    Values square(width, emitZero(b, element, width));
    for (int64_t i = 0; i < count; ++i) {
      index[order.back().number] = column + i;
      square[i] = padWithZeros(b, read(b, tensor, index, height), width);
    }
    transpose(b, square);
    for (int64_t i = 0; i < height; ++i)
      b.store(b.pickLanes(square[i], llvm::to_vector(llvm::seq(count))), pointer,
              (row + i) * columns + column + b.indices.lanes(count), element);
  };
  // A band of rows is a few cache lines of each column in the tensor.
  int64_t band = 8 * width;
  forItems(b, ceilDiv(rows, band), estimate(columns) * band / 2, [&](const Index &number) {
    Span own(rows, band, number);
    forChunks(b, Span(columns), width, [&](const Index &column, int64_t count) {
      forChunks(b, own, width, [&](const Index &row, int64_t height) {
        copySquare(own.begin + row, height, column, count);
      });
    });
  });
}

void PaddedCopy::copyLine(Evaluator &b, Value tensor, size_t split, const Index &line) const {
  int64_t width = b.target.vectorBytes / getBytes(element);
  Indices extents = b.indices.shapeOf(tensor), index(extents.size()), bounds, lineShape;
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
  clear(first - inner * order[split].low, inner * order[split].low);
  clear(first + length, inner * order[split].high);
  if (!bounds.empty()) {
    Index least = bounds.front();
    for (const Index &bound : bounds)
      least = min(least, bound);
    b.when({Index(-1) - least}, [&] { clear(first, length); });
  }
  b.when(bounds, [&] {
    forChunks(b, Span(length), width, [&](const Index &start, int64_t lanes) {
      Index position = start + b.indices.lanes(lanes);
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
