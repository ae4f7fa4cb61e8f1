#include "Targets/Cpu/Contraction/Tile.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

/// Independent sums that keep two pipelined multipliers busy.
constexpr int64_t kSumsInFlight = 8;

class TileEmitter {
public:
  TileEmitter(const Product &p, const Schedule &schedule, const Tile &tile)
      : b(p.b), p(p), schedule(schedule), tile(tile) {
    // A last vector that overlaps the one before it takes one load, and an odd width several.
    bool overlaps = tile.columns > p.width && !schedule.panelStride;
    for (int64_t first = 0; first < tile.columns; first += p.width)
      vectors.push_back(overlaps
                            ? b.indices.lanes(p.width) + std::min(first, tile.columns - p.width)
                            : b.indices.lanes(std::min(p.width, tile.columns - first)) + first);
    for (int64_t row = 0; row < tile.rows; ++row)
      for (const Index &vector : vectors)
        places.push_back(tile.offset + row * tile.pitch + vector);
  }

  void emit() {
    Values sums = schedule.alongDepth ? sumAlongDepth() : sumAlongColumns();
    // Each block starts from zero, so that its terms are not rounded to the size of the whole sum.
    auto addEarlier = [&] {
      Values totals;
      for (auto [sum, place] : llvm::zip_equal(sums, places))
        totals.push_back(emitAdd(b, b.load(tile.sums, place, p.element), sum));
      return totals;
    };
    if (tile.earlierBlocks != 0)
      sums = b.branch(b.emitConditions({tile.earlierBlocks - 1}), ValueRange(sums).getTypes(),
                      addEarlier, [&] { return sums; });
    for (auto [sum, place] : llvm::zip_equal(sums, places))
      b.store(sum, tile.sums, place, p.element);
  }

private:
  /// Adds to `sums` the terms of `count` steps in depth, from `step` on.
  using AddTerms = function_ref<void(const Index &step, int64_t count, MutableArrayRef<Value>)>;

  Values startSums() {
    Values row, sums;
    for (const Index &vector : vectors)
      row.push_back(tile.start ? tile.start(vector) : emitZero(b, p.element, vector.getWidth()));
    for (int64_t i = 0; i < tile.rows; ++i)
      sums.append(row);
    return sums;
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
        sum = schedule.unit.multiplyAdd(b, holdsRhs ? passing : other, holdsRhs ? other : passing,
                                        sum);
      }
    }
  }

  /// Adds `count` steps in depth. All of lhs is held, in lanes, while rhs passes through a
  /// register.
  void addStepsByLane(const Index &segment, const Index &first, int64_t count,
                      MutableArrayRef<Value> sums) {
    Values factors; // As [row][step].
    auto hold = [&](Value lanes) {
      for (int64_t lane = 0, width = getWidth(lanes); lane < width; ++lane)
        factors.push_back(width == 1 ? lanes : vector::ExtractOp::create(b, lanes, lane));
    };
    int64_t together = schedule.lhsLanes == Schedule::LanesInRows ? p.width : 1;
    for (int64_t row = 0; row < tile.rows; row += together)
      hold(tile.lhs(row + b.indices.lanes(std::min(together, tile.rows - row)), segment,
                    first + b.indices.lanes(count)));
    for (int64_t step = 0; step < count; ++step)
      for (auto [i, vector] : llvm::enumerate(vectors)) {
        Value passing = tile.rhs(vector, segment, first + step);
        for (int64_t row = 0; row < tile.rows; ++row) {
          Value &sum = sums[row * vectors.size() + i];
          sum = schedule.unit.multiplyAdd(b, factors[row * count + step], passing, sum);
        }
      }
  }

  Values sumAlongColumns() {
    auto addSteps = [&](const Index &segment, const Index &step, int64_t count,
                        MutableArrayRef<Value> sums) {
      if (schedule.lhsLanes != Schedule::Scalars)
        return addStepsByLane(segment, step, count, sums);
      addOuterProduct(
          vectors.size(), [&](int64_t row) { return tile.lhs(row, segment, step); },
          [&](int64_t vector) { return tile.rhs(vectors[vector], segment, step); }, sums);
    };
    int64_t stride = schedule.lhsLanes == Schedule::LanesInDepth ? p.width : 1;
    int64_t length = tile.beforePiece ? schedule.depthPiece : schedule.segment;
    if (length == 0)
      return sumInTurns(startSums(), stride, [&](const Index &step, int64_t count, auto sums) {
        addSteps(0, step, count, sums);
      });
    auto addPiece = [&](const Index &piece, ValueRange outer) {
      if (tile.beforePiece)
        tile.beforePiece(piece);
      Span steps = schedule.segment ? Span(length) : Span(tile.depth.count, length, piece);
      // One counter serves both operands as it is.
      if (!schedule.segment && stride == 1)
        return b.loop(steps.begin, steps.begin + steps.count, outer,
                      [&](const Index &step, ValueRange carried) {
                        Values sums(carried);
                        addSteps(0, step, 1, sums);
                        return sums;
                      });
      return forChunks(b, steps, stride, outer,
                       [&](const Index &step, int64_t count, ValueRange carried) {
                         Values sums(carried);
                         addSteps(piece * length, step, count, sums);
                         return sums;
                       });
    };
    return b.loop(0, ceilDiv(tile.depth.count, length), startSums(), addPiece);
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
  int64_t unit = std::max<int64_t>(schedule.segment, 1);
  int64_t length = std::max<int64_t>(kMaxRun / unit, 1) * unit;
  if (schedule.alongDepth || product.element.isInteger() ||
      tile.depth.count.getRange().max <= length)
    return TileEmitter(product, schedule, tile).emit();
  // An empty depth still has a run, which makes the sums zero.
  product.b.loop(0, max(ceilDiv(tile.depth.count, length), 1), [&](const Index &number) {
    Tile run = tile;
    run.depth = Span(tile.depth.count, length, number);
    auto shift = [&](Tile::Reader reader) {
      return [&run, reader](const Index &member, const Index &segment, const Index &step) {
        return reader(member, run.depth.begin + segment, step);
      };
    };
    auto lhs = shift(tile.lhs), rhs = shift(tile.rhs);
    run.lhs = lhs;
    run.rhs = rhs;
    run.earlierBlocks = tile.earlierBlocks + number;
    TileEmitter(product, schedule, run).emit();
  });
}

} // namespace tenon::contraction
