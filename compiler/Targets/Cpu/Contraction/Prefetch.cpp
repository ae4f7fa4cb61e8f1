#include "Targets/Cpu/Contraction/Prefetch.h"

#include "Core/Ops/Invariant.h"

using namespace mlir;

namespace tenon::contraction {

/// The most that is asked for at once.
constexpr int64_t kMaxPieceBytes = 6 * kCacheLine;

static int64_t getRhsStride(const Product &p, const Axes &axes) {
  return ensure(axes.findStride(p.b.indices, p.rhs.offset), p.b.getLoc(),
                "even strides in what is prefetched");
}

RhsPrefetcher::RhsPrefetcher(const Product &p, const Schedule &s, const Index &corner,
                             const Index &turns)
    : p(p), pointer(advance(p.b, p.rhs.pointer, corner, p.rhs.element)) {
  int64_t down = getRhsStride(p, p.depth), depth = s.depthBlock * s.unit.steps, runs = 0, run = 0;
  if (s.panelStride)
    std::tie(runs, run, stride) = std::tuple(
        llvm::divideCeilSigned(s.groupColumns, p.getPanelWidth()), depth * down, s.panelStride);
  else if (int64_t across = getRhsStride(p, p.columns); across == 1)
    std::tie(runs, run, stride) = std::tuple(depth, s.groupColumns, down);
  else if (down == 1)
    std::tie(runs, run, stride) = std::tuple(s.groupColumns, depth, across);
  if (runs == 0)
    return;
  // A power of two finds a piece without a division.
  cuts = llvm::PowerOf2Ceil(llvm::divideCeilSigned(run * getBytes(p.rhs.element), kMaxPieceBytes));
  length = llvm::divideCeilSigned(run, cuts);
  int64_t pieces = runs * cuts;
  share = p.b.assume(ceilDiv(pieces, max(turns, 1)), {1, pieces});
  // The last turns do the asking, so that the lines are still there when they are wanted.
  first = p.b.assume(Index(pieces) - turns * share, {INT32_MIN, 0});
}

void RhsPrefetcher::emit(const Index &turn) const {
  if (length == 0)
    return;
  auto ask = [&](const Index &piece) {
    prefetchRun(p.b, pointer, floorDiv(piece, cuts) * stride + mod(piece, cuts) * length, length,
                p.rhs.element);
  };
  Index begin = first + turn * share;
  if (share == 1)
    p.b.when({begin}, [&] { ask(p.b.assume(begin, {0, INT32_MAX})); });
  else
    p.b.loop(max(begin, 0), begin + share, ask);
}

void prefetchInPlace(const Product &p, const Schedule &s, const Point &point) {
  Index offset = p.at(p.rhs.offset, point);
  if (int64_t width = offset.getWidth(); width > 1)
    offset = offset.substitute(p.b.indices.lanes(width), 0);
  int64_t ahead = s.alongDepth ? s.tileColumns * getRhsStride(p, p.columns)
                               : std::min<int64_t>(s.depthBlock, 16) * getRhsStride(p, p.depth);
  prefetch(p.b, p.rhs.pointer, offset + ahead, p.rhs.element);
}

std::vector<Operand> findStreams(const Product &p) {
  std::vector<Operand> streams;
  for (const Operand &access : p.epilogue.accesses) {
    // A variable without a value counts the terms of a reduction in the epilogue.
    bool isPlain = true;
    p.at(access.offset, {}).walk([&](const Atom &atom) {
      isPlain &= atom.kind != Atom::Variable || atom.value;
    });
    access.offset.walk([&](const Atom &atom) { isPlain &= atom.kind != Atom::Lookup; });
    if (isPlain && !isa<ComplexType>(access.element) &&
        p.columns.isContiguous(p.b.indices, access.offset) &&
        p.rows.findStride(p.b.indices, access.offset) != 0)
      streams.push_back(access);
  }
  return streams;
}

void prefetchStreams(const Product &p, ArrayRef<Operand> streams, const Point &point,
                     int64_t columns) {
  for (const Operand &stream : streams) {
    Value first = advance(p.b, stream.pointer, p.at(stream.offset, point), stream.element);
    for (int64_t column = 0; column < columns; column += kCacheLine / getBytes(stream.element))
      prefetch(p.b, first, column, stream.element);
  }
}

} // namespace tenon::contraction
