#include "Emit/Contraction/Tile.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

/// Independent sums that keep two pipelined multipliers busy.
constexpr int64_t kSumsInFlight = 8;

class TileEmitter {
public:
  TileEmitter(const Product &p, const Schedule &schedule, const Tile &tile)
      : b(p.b), p(p), schedule(schedule), tile(tile) {
    for (int64_t first = 0; first < tile.columns; first += p.width)
      vectors.push_back(b.indices.lanes(std::min(p.width, tile.columns - first)) + first);
    for (int64_t row = 0; row < tile.rows; ++row)
      for (const Index &vector : vectors)
        places.push_back(tile.offset + row * tile.pitch + vector);
  }

  void emit() {
    Values sums = schedule.alongDepth ? sumAlongDepth() : sumAlongColumns();
    for (auto [sum, place] : llvm::zip_equal(sums, places))
      b.store(sum, tile.sums, place, p.element);
  }

private:
  /// Adds to `sums` the terms of `count` steps in depth, from `step` on.
  using AddTerms = function_ref<void(const Index &step, int64_t count, MutableArrayRef<Value>)>;

  Values zeros() {
    return llvm::map_to_vector(
        places, [&](const Index &place) { return emitZero(b, p.element, place.getWidth()); });
  }

  Values earlierSums() {
    if (tile.earlierBlocks == 0)
      return zeros();
    Values none = zeros();
    auto load = [&]() -> Values {
      return llvm::map_to_vector(
          places, [&](const Index &place) { return b.load(tile.sums, place, p.element); });
    };
    return b.branch(b.emitConditions({tile.earlierBlocks - 1}), ValueRange(none).getTypes(), load,
                    [&] { return none; });
  }

  /// Walks the depth `stride` steps at a time. A tile with few sums keeps several sets of them,
  /// which take turns.
  Values sumInTurns(Values sums, int64_t stride, AddTerms addTerms) {
    int64_t count = sums.size();
    int64_t turns = std::min<int64_t>(llvm::PowerOf2Ceil(kSumsInFlight / count), 4);
    if (turns == 0 || tile.depth.count.getRange().max < 4 * turns * stride)
      turns = 1;
    for (int64_t i = count; i < turns * count; ++i)
      sums.push_back(emitZero(b, p.element, getWidth(sums[i - count])));
    sums = forChunks(b, tile.depth, turns * stride, sums,
                     [&](const Index &start, int64_t length, ValueRange carried) {
                       Values next(carried);
                       for (int64_t turn = 0; turn * stride < length; ++turn)
                         addTerms(start + turn * stride, std::min(stride, length - turn * stride),
                                  MutableArrayRef(next).slice(turn * count, count));
                       return next;
                     });
    for (int64_t i = sums.size() - 1; i >= count; --i)
      sums[i - count] = emitAdd(b, sums[i - count], sums[i]);
    sums.truncate(count);
    return sums;
  }

  /// Adds the outer product of `tile.rows` values and `across` values to `sums`. The shorter side
  /// is held in registers while the longer passes through one.
  void addOuterProduct(int64_t across, function_ref<Value(int64_t)> readLhs,
                       function_ref<Value(int64_t)> readRhs, MutableArrayRef<Value> sums) {
    bool holdsRhs = across <= tile.rows;
    Values held;
    for (int64_t i = 0; i < std::min(across, tile.rows); ++i)
      held.push_back(holdsRhs ? readRhs(i) : readLhs(i));
    for (int64_t i = 0; i < std::max(across, tile.rows); ++i) {
      Value passing = holdsRhs ? readLhs(i) : readRhs(i);
      for (auto [j, other] : llvm::enumerate(held)) {
        Value &sum = sums[holdsRhs ? i * across + j : j * across + i];
        sum = emitMultiplyAdd(b, passing, other, sum);
      }
    }
  }

  Values sumAlongColumns() {
    auto addStep = [&](const Index &segment, const Index &step, MutableArrayRef<Value> sums) {
      addOuterProduct(
          vectors.size(), [&](int64_t row) { return tile.lhs(row, segment, step); },
          [&](int64_t vector) { return tile.rhs(vectors[vector], segment, step); }, sums);
    };
    int64_t length = schedule.segment;
    if (length == 0)
      return sumInTurns(earlierSums(), 1,
                        [&](const Index &step, int64_t, auto sums) { addStep(0, step, sums); });
    return b.loop(0, floorDiv(tile.depth.count, length), earlierSums(),
                  [&](const Index &segment, ValueRange outer) {
                    return b.loop(0, length, outer, [&](const Index &step, ValueRange carried) {
                      Values sums(carried);
                      addStep(segment * length, step, sums);
                      return sums;
                    });
                  });
  }

  Values sumAlongDepth() {
    Values lanes(tile.rows * tile.columns, emitZero(b, p.element, p.width));
    lanes = sumInTurns(lanes, p.width, [&](const Index &start, int64_t count, auto sums) {
      auto read = [&](Tile::Reader reader, int64_t member) {
        Value value = reader(member, 0, start + b.indices.lanes(count));
        return padWithZeros(b, b.splat(value, count), p.width);
      };
      addOuterProduct(
          tile.columns, [&](int64_t row) { return read(tile.lhs, row); },
          [&](int64_t column) { return read(tile.rhs, column); }, sums);
    });
    Values sums;
    for (int64_t row = 0; row < tile.rows; ++row)
      sums.push_back(sumLanes(b, ArrayRef(lanes).slice(row * tile.columns, tile.columns)));
    if (tile.earlierBlocks != 0)
      for (auto [sum, earlier] : llvm::zip_equal(sums, earlierSums()))
        sum = emitAdd(b, earlier, sum);
    return sums;
  }

  Evaluator &b;
  const Product &p;
  const Schedule &schedule;
  const Tile &tile;
  /// The columns of each vector in a row, and the offset of each vector of sums in memory.
  Indices vectors;
  Indices places;
};

} // namespace

void emitTile(const Product &product, const Schedule &schedule, const Tile &tile) {
  TileEmitter(product, schedule, tile).emit();
}

} // namespace tenon::contraction
