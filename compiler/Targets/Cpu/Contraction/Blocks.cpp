// The loops around a product's tiles:
//
//   for each task, a block of the result
//     for each block of the depth
//       pack rhs, which stays in the second-level cache
//       for each strip of rows, which stays in the first
//         for each tile: add to the sums
//         after the last block, run the rest of the stage on the strip
#include "Codegen/Kernel/Sums.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Targets/Cpu/Contraction/Mask.h"
#include "Targets/Cpu/Contraction/Pack.h"
#include "Targets/Cpu/Contraction/Tile.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

/// A run-time number of rows ends in a tile of its own height, or of one row more.
constexpr int64_t kHeightStep = 2;

/// The sums of each part of the depth, as [part][batch][row][column].
struct PartialSums {
  Value pointer;
  int64_t pitch = 0;

  Index offsetOf(const Product &p, const Index &part, const Point &point) const {
    return ((part * p.batch.size() + point.batch) * p.rows.size() + point.row) * pitch +
           point.column;
  }
};

/// Which block of the result a task computes, over which part of the depth.
struct Task {
  Index batchBlock, part, rowBlock, columnBlock;
};

/// Block `number` of the rows, and how many blocks there are.
std::pair<Span, Index> cutRows(const Product &p, const Schedule &s, const Index &number) {
  Index rows = p.rows.size();
  if (!s.evensRows)
    return {Span(rows, s.rowBlock, number), ceilDiv(rows, s.rowBlock)};
  Index strips = p.b.assume(s.countStripsPerBlock(rows), {1, s.rowBlock / s.tileRows});
  return {Span(rows, strips, s.tileRows, number), ceilDiv(rows, strips * s.tileRows)};
}

class TaskEmitter {
public:
  TaskEmitter(const Product &p, const Schedule &s, const PartialSums &partial, const Task &task,
              const Task &next)
      : b(p.b), p(p), s(s), partial(partial), part(task.part), next(next),
        rows(cutRows(p, s, task.rowBlock).first),
        columns(p.columns.size(), s.columnBlock, task.columnBlock), depth(p.depth.size()), mask(p) {
    noteSchedule();
    // An empty depth still has a block, which makes the sums zero.
    blocks = max(ceilDiv(p.depth.size(), s.depthBlock), 1);
    if (s.parts > 1)
      blocks = Span(blocks, s.blocksPerPart, part).count;
    if (s.lhs != Schedule::InPlace)
      packedLhs.emplace(p, s.rowBlock, s.depthBlock, s.lhs == Schedule::Rows ? 1 : s.tileRows);
    if (s.rhs != Schedule::InPlace)
      packedRhs.emplace(p, s.columnBlock, s.depthBlock, s.tileColumns);
    if (s.prefetchesEpilogue)
      for (const Operand &access : p.epilogue.accesses)
        if (isStream(access))
          streams.push_back(access);
    int64_t keptRows = blocks == 1 ? s.tileRows : s.rowBlock;
    sums =
        s.parts > 1 ? partial.pointer : b.scratch(keptRows * s.columnBlock * getBytes(p.element));
    if (!p.element.isInteger() && countTrips(blocks) > kMaxChain)
      totals = b.scratch(s.rowBlock * s.columnBlock * getBytes(p.element));
    b.note("blocked-depth", bool(totals));
  }

  void emit(const Index &member) {
    batch = member;
    b.loop(0, blocks, [&](const Index &number) {
      block = number;
      depth = Span(p.depth.size(), s.depthBlock, part * s.blocksPerPart + block);
      pack();
      if (s.prefetchesRhs && s.sharesRhsBlocks)
        upcoming = findUpcomingBlock();
      b.loop(0, ceilDiv(rows.count, s.tileRows), [&](const Index &strip) { emitStrip(strip); });
    });
  }

private:
  void noteSchedule() {
    b.note("packed-lhs", s.lhs != Schedule::InPlace);
    b.note("packed-rhs", s.rhs != Schedule::InPlace);
    b.note("rhs-in-panels", s.rhs == Schedule::InPlace && s.panelStride);
    b.note("rhs-in-place", s.rhs == Schedule::InPlace && !s.panelStride && !s.streamsRhs);
    b.note("streamed-rhs", s.streamsRhs);
    b.note("along-depth", s.alongDepth);
    b.note("split-depth", s.parts > 1);
  }

  /// The point at a distance from the corner of the current block.
  Point at(const Index &row, const Index &column, const Index &step) const {
    return {batch, rows.begin + row, columns.begin + column, depth.begin + step};
  }

  bool isContiguous(const Axes &axes, const Operand &operand) const {
    std::optional<Axes::Run> run = axes.findRun(b.indices, operand.offset);
    return run && run->stride == 1;
  }

  /// Whether each row has a run of its own in `access`, at an address that is cheap to compute.
  bool isStream(const Operand &access) const {
    // A variable without a value counts the terms of a reduction in the epilogue.
    bool isPlain = true;
    p.at(access.offset, {}).walk([&](const Atom &atom) {
      isPlain &= atom.kind != Atom::Variable || atom.value;
    });
    access.offset.walk([&](const Atom &atom) { isPlain &= atom.kind != Atom::Lookup; });
    return isPlain && !isa<ComplexType>(access.element) && isContiguous(p.columns, access) &&
           p.rows.findStride(b.indices, access.offset) != 0;
  }

  void pack() {
    auto readLhs = [&](const Index &row, const Index &step, int64_t width) {
      return p.read(p.lhs, at(row, 0, step), width);
    };
    auto readRhs = [&](const Index &column, const Index &step, int64_t width) {
      return p.read(p.rhs, at(0, column, step), width);
    };
    if (s.lhs == Schedule::Rows)
      packedLhs->copyTransposed({rows, depth, readLhs});
    else if (s.lhs == Schedule::Panels)
      packedLhs->copy({rows, depth, readLhs});
    if (!packedRhs)
      return;
    if (isContiguous(p.depth, p.rhs) && !isContiguous(p.columns, p.rhs))
      packedRhs->copyTransposed({columns, depth, readRhs});
    else
      packedRhs->copy({columns, depth, readRhs});
  }

  int64_t getPitch() const { return s.parts > 1 ? partial.pitch : s.columnBlock; }

  Index offsetOfSums(const Index &strip) const {
    if (s.parts > 1)
      return partial.offsetOf(p, part, at(strip * s.tileRows, 0, 0));
    return blocks == 1 ? 0 : strip * s.tileRows * getPitch();
  }

  void emitStrip(const Index &strip) {
    Index left = rows.count - strip * s.tileRows;
    std::optional<int64_t> edge = rows.getRemainder(s.tileRows);
    if (!edge) {
      for (int64_t height = s.tileRows; height > 0; height -= kHeightStep) {
        Indices fits = {left - (height - kHeightStep + 1)};
        if (height != s.tileRows)
          fits.push_back(height - left);
        b.when(fits, [&] { emitTiles(strip, height); });
      }
    } else if (*edge == 0) {
      emitTiles(strip, s.tileRows);
    } else {
      b.when({left - s.tileRows}, [&] { emitTiles(strip, s.tileRows); });
      b.when({Index(s.tileRows - 1) - left}, [&] { emitTiles(strip, *edge); });
    }
    Index height = edge == 0 ? Index(s.tileRows) : min(left, s.tileRows);
    if (totals)
      b.when({max(mod(block, kMaxChain) - (kMaxChain - 1),
                  min(block + 1 - blocks, block - kMaxChain))},
             [&] { settleStrip(strip, height); });
    if (s.parts == 1)
      b.when({block + 1 - blocks}, [&] { finishStrip(strip, height); });
  }

  /// Runs `body` on each vector of a strip's sums, with its row in the block and its offset.
  void
  forSums(const Index &strip, const Index &height, int64_t lanes,
          function_ref<void(const Index &row, const Index &column, const Index &offset)> body) {
    b.loop(0, height, [&](const Index &row) {
      forVectors(b, columns, lanes, [&](const Index &start, int64_t width) {
        Index column = start + b.indices.lanes(width);
        body(strip * s.tileRows + row, column, offsetOfSums(strip) + row * getPitch() + column);
      });
    });
  }

  /// Moves the sums to `totals`, as Codegen/Kernel/Sums.h describes, and after the last block back.
  void settleStrip(const Index &strip, const Index &height) {
    forSums(
        strip, height, p.width, [&](const Index &row, const Index &column, const Index &offset) {
          Index place = row * s.columnBlock + column;
          Value total = b.select(b.emitConditions(block - kMaxChain),
                                 b.load(totals, place, p.element), emitEmptySum(b, p.element, 1));
          Value recent = b.load(sums, offset, p.element), sum = emitAdd(b, total, recent);
          b.store(sum, totals, place, p.element);
          b.store(b.select(b.emitConditions(block + 1 - blocks), sum,
                           emitRemainder(b, total, recent, sum, p.element)),
                  sums, offset, p.element);
        });
  }

  void finishStrip(const Index &strip, const Index &height) {
    forSums(strip, height, p.epilogue.width,
            [&](const Index &row, const Index &column, const Index &offset) {
              p.finish(at(row, column, 0), b.load(sums, offset, p.element));
            });
  }

  /// Row `row` of a strip. Where the edge is known only at run time, a row past it repeats the
  /// last.
  Index rowOf(const Index &strip, const Index &row, int64_t height) const {
    Index position = strip * s.tileRows + row;
    bool isInside = rows.getRemainder(s.tileRows) || row.getRange().max <= height - kHeightStep;
    return isInside ? position : min(position, rows.count - 1);
  }

  /// Where the rows of a strip begin. Rows a constant distance apart share a pointer.
  SmallVector<Evaluator::Address> locateRows(const Index &strip, int64_t height) {
    SmallVector<Evaluator::Address> addresses;
    Value pointer;
    Index anchor;
    for (int64_t row = 0; row < height; ++row) {
      Index offset = p.at(p.lhs.offset, {batch, rows.begin + rowOf(strip, row, height), 0, 0});
      if (!pointer || !(offset - anchor).getConstant()) {
        pointer = advance(b, p.lhs.pointer, offset, p.element);
        anchor = offset;
      }
      addresses.push_back({pointer, offset - anchor});
    }
    return addresses;
  }

  void emitTiles(const Index &strip, int64_t height) {
    SmallVector<Evaluator::Address> addresses;
    if (!packedLhs)
      addresses = locateRows(strip, height);
    auto readLhs = [&](const Index &row, const Index &segment, const Index &step) {
      if (s.lhs == Schedule::Panels)
        return packedLhs->load(strip, row, segment + step);
      if (s.lhs == Schedule::Rows)
        return packedLhs->load(rowOf(strip, row, height), 0, segment + step);
      Index distance = p.at(p.lhs.offset, {batch, 0, 0, depth.begin + segment}) -
                       p.at(p.lhs.offset, {batch, 0, 0, 0}) +
                       step * ensure(p.depth.findRun(b.indices, p.lhs.offset), b.getLoc(),
                                     "even steps through a factor that is read in place")
                                  .stride;
      const Evaluator::Address &address = addresses[*row.getConstant()];
      return b.load(address.pointer, address.offset + distance, p.element);
    };
    forTiles([&](const Index &start, int64_t width) {
      auto readRhs = [&](const Index &column, const Index &segment, const Index &step) {
        if (packedRhs)
          return packedRhs->load(floorDiv(start, s.tileColumns), mod(start, s.tileColumns) + column,
                                 segment + step);
        Point point = at(0, start + column, segment + step);
        if (s.prefetchesRhs && !s.sharesRhsBlocks)
          prefetchInPlace(point, column);
        return p.read(p.rhs, point);
      };
      if (s.prefetchesRhs && s.sharesRhsBlocks)
        prefetchNextBlock(strip * (s.columnBlock / s.tileColumns) + floorDiv(start, s.tileColumns));
      if (!streams.empty())
        b.when({block + 1 - blocks}, [&] { prefetchEpilogue(strip, height, start, width); });
      Index corner = offsetOfSums(strip) + start;
      auto multiply = [&] {
        emitTile(p, s, {height, width, depth, readLhs, readRhs, sums, corner, getPitch(), block});
      };
      mask.choose(at(strip * s.tileRows, start, 0), height, width, multiply,
                  [&] { clearTile(corner, height, width); });
    });
  }

  /// The epilogue discards these sums, but stale ones could be subnormal and slow it down.
  void clearTile(const Index &corner, int64_t height, int64_t width) {
    b.loop(0, height, [&](const Index &row) {
      b.store(emitZero(b, p.element, width), sums,
              corner + row * getPitch() + b.indices.lanes(width), p.element);
    });
  }

  /// Fetches what the epilogue needs for a tile while the tile is being computed.
  void prefetchEpilogue(const Index &strip, int64_t height, const Index &start, int64_t width) {
    b.loop(0, height, [&](const Index &row) {
      for (const Operand &stream : streams) {
        Index offset = p.at(stream.offset, at(rowOf(strip, row, height), start, 0));
        for (int64_t column = 0; column < width; column += kCacheLine / getBytes(stream.element))
          prefetch(b, stream.pointer, offset + column, stream.element);
      }
    });
  }

  /// Packed panels are filled up, so their tiles need no partial vector.
  void forTiles(function_ref<void(const Index &, int64_t)> body) {
    if (packedRhs && !columns.getRemainder(s.tileColumns)) {
      // A run-time edge takes one vector at a time.
      int64_t across = s.tileColumns / p.width;
      Index vectors = ceilDiv(columns.count, p.width), whole = floorDiv(vectors, across);
      b.loop(0, whole, [&](const Index &tile) { body(tile * s.tileColumns, s.tileColumns); });
      return b.loop(0, b.assume(mod(vectors, across), {0, across - 1}), [&](const Index &vector) {
        body(whole * s.tileColumns + vector * p.width, p.width);
      });
    }
    forChunks(b, columns, s.tileColumns, [&](const Index &start, int64_t width) {
      body(start, packedRhs ? llvm::alignTo(width, p.width) : width);
    });
  }

  int64_t strideOf(const Axes &axes) const {
    return ensure(axes.findStride(b.indices, p.rhs.offset), b.getLoc(),
                  "even strides in what is prefetched");
  }

  /// Asks for what will be read in place of `point` one tile or one block of the depth later.
  void prefetchInPlace(const Point &point, const Index &column) {
    if (!s.alongDepth && column.getConstantTerm() * getBytes(p.rhs.element) % kCacheLine != 0)
      return;
    Index offset = p.at(p.rhs.offset, point);
    if (int64_t width = offset.getWidth(); width > 1)
      offset = offset.substitute(b.indices.lanes(width), 0);
    int64_t ahead = s.alongDepth ? s.tileColumns * strideOf(p.columns)
                                 : std::min<int64_t>(s.depthBlock, 16) * strideOf(p.depth);
    prefetch(b, p.rhs.pointer, offset + ahead, p.rhs.element);
  }

  /// The block of rhs that this thread is likely to pack next: the next in depth, or else the first
  /// of the next task.
  Index findUpcomingBlock() {
    Index below = p.at(p.rhs.offset, at(0, 0, 0)) + s.depthBlock * strideOf(p.depth);
    Index first =
        p.at(p.rhs.offset, {next.batchBlock * s.batchBlock, 0, next.columnBlock * s.columnBlock,
                            next.part * s.blocksPerPart * s.depthBlock});
    Value isLast = b.emitConditions({block + 1 - blocks});
    return b.indices.variable({}, b.select(isLast, b.emit(first), b.emit(below)));
  }

  /// Asks for one tile's share of the upcoming block.
  void prefetchNextBlock(const Index &tile) {
    int64_t down = strideOf(p.depth);
    if (s.panelStride) {
      constexpr int64_t kSteps = 8;
      int64_t pieces = llvm::divideCeilSigned(s.depthBlock, kSteps);
      int64_t panels = llvm::divideCeilSigned(s.columnBlock, p.getPanelWidth());
      return prefetchShare(tile, panels * pieces, kSteps * down, [&](const Index &run) {
        return floorDiv(run, pieces) * s.panelStride + mod(run, pieces) * (kSteps * down);
      });
    }
    if (int64_t across = strideOf(p.columns); across == 1)
      prefetchShare(tile, s.depthBlock, s.columnBlock,
                    [&](const Index &run) { return run * down; });
    else if (down == 1)
      prefetchShare(tile, s.columnBlock, s.depthBlock,
                    [&](const Index &run) { return run * across; });
  }

  /// The upcoming block is `runs` runs of `length` elements.
  void prefetchShare(const Index &tile, int64_t runs, int64_t length,
                     function_ref<Index(const Index &run)> locate) {
    Index strips = p.rows.size().getConstant() ? Index(s.rowBlock / s.tileRows)
                                               : max(ceilDiv(rows.count, s.tileRows), 1);
    Index tiles = strips * (s.columnBlock / s.tileColumns), share = ceilDiv(runs, tiles);
    // The last tiles do the asking, so that the lines are still there when they are wanted.
    Index first = (tile - tiles) * share + runs;
    b.loop(max(first, 0), first + share, [&](const Index &run) {
      prefetchRun(b, p.rhs.pointer, upcoming + locate(run), length, p.rhs.element);
    });
  }

  Evaluator &b;
  const Product &p;
  const Schedule &s;
  const PartialSums &partial;
  Index part;
  /// The task that the same thread is likely to run afterwards.
  Task next;
  Span rows, columns, depth;
  Mask mask;
  Index batch;
  /// The number of this task's blocks in depth, and the current one.
  Index blocks, block;
  /// The offset in rhs of the block to prefetch.
  Index upcoming;
  std::optional<PackedPanels> packedLhs, packedRhs;
  /// The sums of the latest blocks, and if there may be many, those of the earlier ones.
  Value sums, totals;
  /// The epilogue's accesses that are prefetched.
  std::vector<Operand> streams;
};

/// Adds up `parts` partial sums, in order, and runs the rest of the stage.
void finishParts(const Product &p, const PartialSums &partial, int64_t parts) {
  Evaluator &b = p.b;
  Indices lines = {p.batch.size(), p.rows.size()};
  double cycles = estimate(p.columns.size()) / p.width * (2 * parts + p.epilogue.cost / 2);
  forItems(b, product(lines), cycles, [&](const Index &line) {
    Indices position = delinearize(line, lines);
    forChunks(b, Span(p.columns.size()), p.epilogue.width, [&](const Index &start, int64_t width) {
      Point point{position[0], position[1], start + b.indices.lanes(width), 0};
      auto addPart = [&](const Index &part, ValueRange sum) -> Values {
        Value term = b.load(partial.pointer, partial.offsetOf(p, part, point), p.element);
        return {emitAdd(b, sum.front(), term)};
      };
      p.finish(point, b.loop(0, parts, emitZero(b, p.element, width), addPart).front());
    });
  });
}

void emitTasks(const Product &p, const Schedule &s) {
  Evaluator &b = p.b;
  PartialSums partial;
  if (s.parts > 1) {
    int64_t bytes = getBytes(p.element);
    partial.pitch = llvm::alignTo(*p.columns.size().getConstant(), kCacheLine / bytes);
    partial.pointer = b.scratch(partial.offsetOf(p, s.parts, {}) * bytes);
  }
  Indices grid = {ceilDiv(p.batch.size(), s.batchBlock), s.parts, cutRows(p, s, 0).second,
                  ceilDiv(p.columns.size(), s.columnBlock)};
  forTasks(b, product(grid), s.parallel, [&](const Index &number) {
    auto describe = [&](const Index &which) {
      Indices place = delinearize(which, grid);
      return Task{place[0], place[1], place[2], place[3]};
    };
    TaskEmitter task(p, s, partial, describe(number), describe(min(number + 1, product(grid) - 1)));
    Span batch(p.batch.size(), s.batchBlock, describe(number).batchBlock);
    b.loop(0, batch.count, [&](const Index &member) { task.emit(batch.begin + member); });
  });
  if (s.parts > 1)
    finishParts(p, partial, s.parts);
}

/// Computes the rows that a row kernel's task is at, which lie in one member of the batch.
void emitRowBlock(const Product &p, const Schedule &s, const RowBlock &block) {
  Index member = floorDiv(block.begin, p.rows.size());
  Index number = floorDiv(mod(block.begin, p.rows.size()), s.rowBlock);
  Index count = ceilDiv(p.columns.size(), s.columnBlock);
  PartialSums none;
  p.b.loop(0, count, [&](const Index &column) {
    Task task{member, 0, number, column}, next{member, 0, number, mod(column + 1, count)};
    TaskEmitter(p, s, none, task, next).emit(member);
  });
}

} // namespace

void emitProduct(Product p) {
  if (p.depth.size() == 0)
    return finishParts(p, {}, 0);
  orient(p);
  Schedule schedule = chooseSchedule(p);
  describe(p, schedule);
  if (p.stage.rows)
    return emitRowBlock(p, schedule, *p.stage.rows);
  Index rows = p.rows.size();
  if (!schedule.streamsFewRows)
    return emitTasks(p, schedule);

  constexpr int64_t kMaxStreamedRows = 3;
  p.b.when({rows - kMaxStreamedRows - 1}, [&] { emitTasks(p, schedule); });
  p.batch.append(std::exchange(p.rows, {}));
  p.b.when({Index(kMaxStreamedRows) - rows}, [&] { emitTasks(p, chooseSchedule(p)); });
}

} // namespace tenon::contraction
