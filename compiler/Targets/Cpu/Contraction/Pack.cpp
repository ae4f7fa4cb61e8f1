#include "Targets/Cpu/Contraction/Pack.h"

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

} // namespace tenon::contraction
