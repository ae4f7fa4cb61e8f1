// KernelBuilder's loads and stores.
#include "Codegen/Kernel/KernelBuilder.h"
#include "Codegen/Kernel/Memory.h"
#include "Core/Ops/Invariant.h"

using namespace mlir;
using namespace tenon;

/// Lanes whose elements lie within this many vectors are loaded together and shuffled.
static constexpr int64_t kMaxShuffledVectors = 4;

std::optional<SmallVector<int64_t>> KernelBuilder::getLanePattern(const Index &offset) {
  int64_t width = offset.getWidth();
  Index lanes = indices.lanes(width);
  std::optional<int64_t> stride = offset.getStride(lanes);
  Index first = offset.substitute(lanes, 0);
  SmallVector<int64_t> pattern;
  for (int64_t lane = 0; lane < width; ++lane) {
    std::optional<int64_t> distance =
        stride ? *stride * lane : (offset.substitute(lanes, lane) - first).getConstant();
    if (!distance)
      return std::nullopt;
    pattern.push_back(*distance);
  }
  return pattern;
}

Values KernelBuilder::emitLaneOffsets(const Index &offset) {
  int64_t width = offset.getWidth();
  // Scalar arithmetic is cheaper than taking a vector apart, unless it repeats a lookup's work.
  bool hasLookup = false;
  offset.walk([&](const Atom &atom) { hasLookup |= atom.kind == Atom::Lookup && atom.width > 1; });
  Values offsets;
  for (int64_t lane = 0; lane < width; ++lane)
    offsets.push_back(hasLookup ? pickLanes(emit(offset), lane)
                                : emit(offset.substitute(indices.lanes(width), lane)));
  return offsets;
}

Value KernelBuilder::load(Value pointer, const Index &offset, Type element) {
  int64_t width = offset.getWidth();
  if (std::optional<SmallVector<int64_t>> pattern = getLanePattern(offset)) {
    int64_t lowest = *llvm::min_element(*pattern), span = *llvm::max_element(*pattern) - lowest + 1;
    if (span <= kMaxShuffledVectors * width) {
      observe(offset, Observer::Whole);
      Index start = offset.substitute(indices.lanes(width), 0) + lowest;
      Value loaded = emitLoad(*this, pointer, emit(start), element, span);
      for (int64_t &lane : *pattern)
        lane -= lowest;
      return llvm::equal(*pattern, llvm::seq(width)) ? loaded : pickLanes(loaded, *pattern);
    }
  }
  observe(offset, Observer::LaneLoad);
  Values elements = llvm::map_to_vector(
      emitLaneOffsets(offset), [&](Value lane) { return emitLoad(*this, pointer, lane, element); });
  return joinLanes(*this, elements);
}

void KernelBuilder::store(Value value, Value pointer, const Index &offset, Type element) {
  int64_t width = offset.getWidth();
  Index lanes = indices.lanes(width);
  std::optional<int64_t> stride = offset.getStride(lanes);
  value = splat(value, width);
  ensure(getWidth(value) == width, getLoc(), "an address for each lane that is stored");
  observe(offset,
          width == 1 || stride == 1 || stride == -1 ? Observer::Whole : Observer::LaneStore);
  if (width == 1 || stride == 1)
    return emitStore(*this, value, pointer, emit(offset - lanes), element);
  if (stride == -1) {
    value = pickLanes(value, llvm::to_vector(llvm::reverse(llvm::seq(width))));
    return emitStore(*this, value, pointer, emit(offset.substitute(lanes, width - 1)), element);
  }
  for (auto [lane, laneOffset] : llvm::enumerate(emitLaneOffsets(offset)))
    emitStore(*this, pickLanes(value, int64_t(lane)), pointer, laneOffset, element);
}
