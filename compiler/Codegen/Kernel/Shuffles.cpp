#include "Codegen/Kernel/Shuffles.h"

#include "Dialect/Tenon/Extents.h"

using namespace mlir;
using namespace tenon;

static SmallVector<int64_t> listLanes(int64_t width, function_ref<int64_t(int64_t)> source) {
  return llvm::map_to_vector(llvm::seq(width), source);
}

bool tenon::isShuffledStride(const Processor &target, int64_t stride, Type element, int64_t width) {
  constexpr int64_t kAlwaysShuffled = 4, kMaxShuffled = 16;
  int64_t lanes = std::min(width, target.vectorBytes / getElementBytes(element));
  stride = std::abs(stride);
  return width > 1 && stride > 1 &&
         stride <= std::clamp(lanes + lanes / 4, kAlwaysShuffled, kMaxShuffled);
}

int64_t tenon::countShuffles(int64_t count) {
  return count % 2 == 0 ? 1 + countShuffles(count / 2) : count - 1;
}

Value tenon::takeLanes(KernelBuilder &b, ArrayRef<Value> pieces, ArrayRef<int64_t> positions) {
  int64_t width = getWidth(pieces.front()), count = positions.size();
  int64_t first = *llvm::min_element(positions) / width;
  // Where each position lies in `result` so far, or any lane if it is still to come.
  Value result = pieces[first];
  SmallVector<int64_t> lanes =
      listLanes(width, [&](int64_t lane) { return lane < count ? positions[lane] % width : lane; });
  for (int64_t piece : llvm::seq<int64_t>(first + 1, pieces.size())) {
    bool isRead = false;
    for (auto [position, lane] : llvm::zip_first(positions, lanes))
      if (position / width == piece) {
        lane = width + position % width;
        isRead = true;
      }
    if (!isRead)
      continue;
    result = shuffleLanes(b, result, pieces[piece], lanes);
    lanes = llvm::to_vector(llvm::seq(width));
  }
  lanes.truncate(count);
  return llvm::equal(lanes, llvm::seq(width)) ? result : b.pickLanes(result, lanes);
}

Value tenon::deinterleave(KernelBuilder &b, ArrayRef<Value> pieces, int64_t component) {
  int64_t count = pieces.size(), width = getWidth(pieces.front());
  if (count % 2 != 0)
    return takeLanes(b, pieces,
                     listLanes(width, [&](int64_t lane) { return lane * count + component; }));
  // Components of one parity share these shuffles.
  SmallVector<int64_t> lanes =
      listLanes(width, [&](int64_t lane) { return 2 * lane + component % 2; });
  Values half;
  for (int64_t piece = 0; piece < count; piece += 2)
    half.push_back(shuffleLanes(b, pieces[piece], pieces[piece + 1], lanes));
  return deinterleave(b, half, component / 2);
}

Values tenon::interleave(KernelBuilder &b, ArrayRef<Value> components) {
  int64_t count = components.size(), width = getWidth(components.front());
  Values pieces;
  auto addPieces = [&](ArrayRef<Value> parts) {
    int64_t period = parts.size();
    for (int64_t piece : llvm::seq(period))
      pieces.push_back(takeLanes(b, parts, listLanes(width, [&](int64_t lane) {
                                   int64_t position = piece * width + lane;
                                   return position % period * width + position / period;
                                 })));
  };
  if (count % 2 != 0) {
    addPieces(components);
    return pieces;
  }
  Values byParity[2];
  for (auto [number, component] : llvm::enumerate(components))
    byParity[number % 2].push_back(component);
  Values even = interleave(b, byParity[0]), odd = interleave(b, byParity[1]);
  for (auto [first, second] : llvm::zip_equal(even, odd))
    addPieces({first, second});
  return pieces;
}
