// The loops around a product's tiles:
//
//   for each task, a block of the result
//     for each block of the depth
//       pack lhs, which stays in the second-level cache
//       for each group of columns
//         pack rhs, which stays in the first
//         for each strip of rows
//           for each tile: add to the sums, and ask for the next group's rhs
//           after the last block, run the rest of the stage on the strip
#include "Codegen/Kernel/Sums.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Targets/Cpu/Contraction/Mask.h"
#include "Targets/Cpu/Contraction/Pack.h"
#include "Targets/Cpu/Contraction/Prefetch.h"
#include "Targets/Cpu/Contraction/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

/// A run-time number of rows ends in a tile of its own height, or of one row more.
constexpr int64_t kHeightStep = 2;

/// The sums of each part of the depth, as [part][batch][row][column].
struct PartialSums {
  Value pointer;
  int64_t rows = 0, pitch = 0;

  Index offsetOf(const Product &p, const Index &part, const Point &point) const {
    return ((part * p.batch.size() + point.batch) * rows + point.row) * pitch + point.column;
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
      : b(p.b), p(p), s(s), partial(partial), part(task.part), columnBlock(task.columnBlock),
        next(next), rows(cutRows(p, s, task.rowBlock).first), columns(p.columns.size()),
        depth(p.depth.size()), mask(p), words(ceilDiv(p.depth.size(), s.unit.steps)) {
    noteSchedule();
    // An empty depth still has a block, which makes the sums zero.
    blocks = max(ceilDiv(words, s.depthBlock), 1);
    if (s.parts > 1)
      blocks = Span(blocks, s.blocksPerPart, part).count;
    if (s.lhs != Schedule::InPlace)
      packedLhs.emplace(p, s.rowBlock, s.depthBlock, s.lhs == Schedule::Rows ? 1 : s.tileRows);
    if (s.rhs != Schedule::InPlace)
      packedRhs.emplace(p, s.groupColumns, s.depthBlock, s.tileColumns);
    if (s.unit.shiftsLhs)
      shiftSums = b.scratch(s.groupColumns * getBytes(p.element));
    if (s.prefetchesEpilogue)
      streams = findStreams(p);
    int64_t kept = blocks == 1 ? s.tileRows * s.sliceColumns : s.rowBlock * s.columnBlock;
    sums = s.parts > 1 ? partial.pointer : b.scratch(kept * getBytes(p.element));
    if (!p.element.isInteger() && countTrips(blocks) > kMaxChain)
      totals = b.scratch(s.rowBlock * s.columnBlock * getBytes(p.element));
    b.note("blocked-depth", bool(totals));
  }

  void emit(const Index &member) {
    batch = member;
    b.loop(0, blocks, [&](const Index &number) {
      block = number;
      depth = Span(words, s.depthBlock, getBlockNumber());
      if (packedLhs)
        pack(DotUnit::Lhs, *packedLhs, rows, s.lhs == Schedule::Rows);
      groups = ceilDiv(Span(p.columns.size(), s.columnBlock, columnBlock).count, s.groupColumns);
      b.loop(0, groups, [&](const Index &number) { emitGroup(number); });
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

  Index getBlockNumber() const { return part * s.blocksPerPart + block; }

  void emitGroup(const Index &number) {
    group = number;
    Index place = columnBlock * (s.columnBlock / s.groupColumns) + group;
    columns = Span(p.columns.size(), s.groupColumns, place);
    tilesInGroup = countTiles();
    if (packedRhs)
      pack(DotUnit::Rhs, *packedRhs, columns,
           p.depth.isContiguous(b.indices, p.rhs.offset) &&
               !p.columns.isContiguous(b.indices, p.rhs.offset));
    if (shiftSums)
      multiplyShift();
    Index strips = ceilDiv(rows.count, s.tileRows);
    Index asking = hasLowStrip() ? floorDiv(rows.count, s.tileRows) : strips;
    if (s.prefetchesRhs && s.sharesRhsBlocks)
      upcoming.emplace(p, s, findUpcomingGroup(), asking * tilesInGroup * countPieces());
    Index slices = s.sliceColumns == s.groupColumns ? 1 : ceilDiv(columns.count, s.sliceColumns);
    b.loop(0, strips, [&](const Index &strip) {
      b.loop(0, slices, [&](const Index &slice) {
        columns = Span(p.columns.size(), s.sliceColumns,
                       place * (s.groupColumns / s.sliceColumns) + slice);
        firstTile = slice * (s.sliceColumns / s.tileColumns);
        emitStrip(strip);
      });
    });
  }

  /// Whether the rows end in a strip with code of its own, which is kept short by not prefetching.
  bool hasLowStrip() const { return !s.padsRows && rows.getRemainder(s.tileRows).value_or(0) != 0; }
  Index countTiles() const { return ceilDiv(columns.count, s.tileColumns); }
  int64_t countPieces() const { return llvm::divideCeilSigned(s.depthBlock, s.depthPiece); }

  /// The point at a distance from the corner of `rows`, `columns` and `depth`. Its depth counts
  /// words.
  Point at(const Index &row, const Index &column, const Index &step) const {
    return {batch, rows.begin + row, columns.begin + column, depth.begin + step};
  }

  void pack(DotUnit::Side side, const PackedPanels &panels, const Span &members, bool alongDepth) {
    auto locate = [&](const Index &member, const Index &step) {
      return side == DotUnit::Lhs ? at(member, 0, step) : at(0, member, step);
    };
    Index wholeWords = floorDiv(p.depth.size(), s.unit.steps);
    Span whole(wholeWords, s.depthBlock, getBlockNumber());
    auto read = [&](const Index &member, const Index &step, int64_t width) {
      Point point = locate(member, 0);
      point.depth = whole.begin + step;
      return s.unit.read(p, side, point, width);
    };
    auto copyWhole = [&] {
      alongDepth
          ? panels.copyTransposed({members, whole, read, side == DotUnit::Rhs && s.padsColumns})
          : panels.copy({members, whole, read});
    };
    if (wholeWords == words)
      return copyWhole();
    b.when({wholeWords - depth.begin - 1}, copyWhole);
    b.when({depth.begin + depth.count - wholeWords - 1}, [&] {
      panels.copyStep(members.count, depth.count - 1, [&](const Index &member) {
        return s.unit.readLastWord(p, side, locate(member, 0));
      });
    });
  }

  /// Sums what the shift of lhs adds to each column of the group.
  void multiplyShift() {
    Schedule oneRow = s;
    oneRow.lhsLanes = Schedule::Scalars;
    b.loop(0, countTiles(), [&](const Index &tile) {
      auto readLhs = [&](const Index &, const Index &, const Index &) {
        return s.unit.emitShift(b);
      };
      auto readRhs = [&](const Index &column, const Index &, const Index &step) {
        return packedRhs->load(tile, column, step);
      };
      emitTile(p, oneRow,
               {1, s.tileColumns, depth, readLhs, readRhs, shiftSums, tile * s.tileColumns, 0, 0});
    });
  }

  int64_t getPitch() const { return s.parts > 1 ? partial.pitch : s.sliceColumns; }

  /// Where a row of the group is in the task's own sums or totals.
  Index offsetOfRow(const Index &row) const { return (group * s.rowBlock + row) * s.groupColumns; }

  Index offsetOfSums(const Index &strip) const {
    if (s.parts > 1)
      return partial.offsetOf(p, part, at(strip * s.tileRows, 0, 0));
    return blocks == 1 ? 0 : offsetOfRow(strip * s.tileRows);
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
    } else if (*edge == 0 || s.padsRows) {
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
          Index place = offsetOfRow(row) + column;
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
    forSums(strip, height, columns.getRemainder(p.epilogue.width) ? p.epilogue.width : p.width,
            [&](const Index &row, const Index &column, const Index &offset) {
              p.finish(at(row, column, 0), b.load(sums, offset, p.element));
            });
  }

  /// Row `row` of a strip. Where a tile is padded, a row past the edge repeats the last.
  Index rowOf(const Index &strip, const Index &row, int64_t height) const {
    Index position = strip * s.tileRows + row;
    std::optional<int64_t> edge = rows.getRemainder(s.tileRows);
    bool isInside = !edge ? row.getRange().max <= height - kHeightStep
                          : !s.padsRows || row.getRange().max < *edge;
    return isInside ? position : min(position, rows.count - 1);
  }

  /// Where the rows of a strip enter the block. Rows a constant distance apart share a pointer.
  SmallVector<Evaluator::Address> locateRows(const Index &strip, int64_t height) {
    SmallVector<Evaluator::Address> addresses;
    Value pointer;
    Index anchor;
    for (int64_t row = 0; row < height; ++row) {
      Index offset = p.at(p.lhs.offset, {batch, rows.begin + rowOf(strip, row, height), 0,
                                         depth.begin * s.unit.steps});
      if (!pointer || !(offset - anchor).getConstant()) {
        pointer = advance(b, p.lhs.pointer, offset, p.lhs.element);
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
      const Evaluator::Address &address = addresses[*row.getConstant()];
      if (s.unit.steps > 1)
        return s.unit.load(p, address.pointer, address.offset, segment + step);
      Index distance = p.at(p.lhs.offset, {batch, 0, 0, depth.begin + segment}) -
                       p.at(p.lhs.offset, {batch, 0, 0, depth.begin}) +
                       step * ensure(p.depth.findRun(b.indices, p.lhs.offset), b.getLoc(),
                                     "even steps through a factor that is read in place")
                                  .stride;
      return b.load(address.pointer, address.offset + distance, p.element);
    };
    forTiles([&](const Index &start, int64_t width) {
      Index number = firstTile + floorDiv(start, s.tileColumns);
      auto readRhs = [&](const Index &column, const Index &segment, const Index &step) {
        if (packedRhs)
          return packedRhs->load(number, mod(start, s.tileColumns) + column, segment + step);
        Point point = at(0, start + column, segment + step);
        if (s.prefetchesRhs && !s.sharesRhsBlocks &&
            (s.alongDepth || column.getConstantTerm() * getBytes(p.rhs.element) % kCacheLine == 0))
          prefetchInPlace(p, s, point);
        return p.read(p.rhs, point);
      };
      auto undoShift = [&](const Index &column) -> Value {
        return arith::SubIOp::create(
            b, emitZero(b, p.element, p.width),
            b.load(shiftSums, firstTile * s.tileColumns + start + column, p.element));
      };
      auto askAhead = [&](const Index &piece) {
        if (upcoming)
          upcoming->emit((strip * tilesInGroup + number) * countPieces() + piece);
        if (!streams.empty())
          prefetchEpilogue(strip, height, start, width, piece);
      };
      Index corner = offsetOfSums(strip) + start;
      Tile tile{height, width, depth, readLhs, readRhs, sums, corner, getPitch(), block};
      if (shiftSums)
        tile.start = undoShift;
      bool asks = (upcoming || !streams.empty()) && (height == s.tileRows || !hasLowStrip());
      if (asks && countPieces() == 1)
        askAhead(0);
      else if (asks)
        tile.beforePiece = askAhead;
      mask.choose(
          at(strip * s.tileRows, start, 0), height, width, [&] { emitTile(p, s, tile); },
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

  /// Asks for one piece's share of the rows that the epilogue needs for a tile.
  void prefetchEpilogue(const Index &strip, int64_t height, const Index &start, int64_t width,
                        const Index &piece) {
    int64_t share = llvm::divideCeilSigned(height, countPieces());
    b.when({block + 1 - blocks, Index(height - 1) - piece * share}, [&] {
      b.loop(0, share, [&](const Index &i) {
        prefetchStreams(p, streams, at(strip * s.tileRows + piece * share + i, start, 0), width);
      });
    });
  }

  /// Packed panels are filled up, so their tiles need no partial vector.
  void forTiles(function_ref<void(const Index &, int64_t)> body) {
    std::optional<int64_t> edge = columns.getRemainder(s.tileColumns);
    if (packedRhs && edge && (s.padsColumns || *edge > s.tileColumns - p.width))
      return b.loop(0, countTiles(),
                    [&](const Index &tile) { body(tile * s.tileColumns, s.tileColumns); });
    if (packedRhs && !edge) {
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

  /// The offset in rhs of the group that this thread is likely to want next: the one beside it, or
  /// else the first that is deeper, or else the first of the next task.
  Index findUpcomingGroup() {
    auto locate = [&](const Index &member, const Index &column, const Index &word) {
      return b.emit(p.at(p.rhs.offset, {member, 0, column, word * s.unit.steps}));
    };
    Value beside = locate(batch, columns.begin + s.groupColumns, depth.begin);
    Value below = locate(batch, columnBlock * s.columnBlock, depth.begin + s.depthBlock);
    Value first = locate(next.batchBlock * s.batchBlock, next.columnBlock * s.columnBlock,
                         next.part * s.blocksPerPart * s.depthBlock);
    Value later = b.select(b.emitConditions({block + 1 - blocks}), first, below);
    return b.indices.variable({}, b.select(b.emitConditions({group + 1 - groups}), later, beside));
  }

  Evaluator &b;
  const Product &p;
  const Schedule &s;
  const PartialSums &partial;
  Index part, columnBlock;
  /// The task that the same thread is likely to run afterwards.
  Task next;
  Span rows, columns, depth;
  Mask mask;
  /// The whole depth, in words.
  Index words;
  Index batch;
  /// The number of this task's blocks in depth, and the current one. Then the same for groups.
  Index blocks, block, groups, group;
  /// The tiles across the group, and the first of them in `columns`, which may be a slice of it.
  Index tilesInGroup, firstTile;
  std::optional<RhsPrefetcher> upcoming;
  std::optional<PackedPanels> packedLhs, packedRhs;
  /// The sums of the latest blocks, and if there may be many, those of the earlier ones.
  Value sums, totals;
  /// What a shifted lhs adds to each column of the group.
  Value shiftSums;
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
    // Padded tiles need room too.
    partial.rows = llvm::alignTo(*p.rows.size().getConstant(), s.padsRows ? s.tileRows : 1);
    partial.pitch = llvm::alignTo(
        llvm::alignTo(*p.columns.size().getConstant(), s.padsColumns ? s.tileColumns : 1),
        kCacheLine / bytes);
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
