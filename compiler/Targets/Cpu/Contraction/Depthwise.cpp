#include "Targets/Cpu/Contraction/Depthwise.h"

#include "Codegen/Kernel/Sums.h"
#include "Targets/Cpu/Contraction/Tile.h"

using namespace mlir;

namespace tenon::contraction {

/// One row with its depth unrolled. A term that is out of bounds reads from `zeros`, so the loop
/// over the batch has no edges.
static void emitUnrolledRow(const Product &p, ArrayRef<Index> bounds, Value zeros, const Index &row,
                            int64_t depth) {
  Evaluator &b = p.b;
  Values pointers;
  for (int64_t step = 0; step < depth && zeros; ++step) {
    Point point{0, row, 0, step};
    Indices conditions;
    for (const Index &bound : bounds)
      conditions.push_back(p.at(bound, point));
    Value inside = advance(b, p.lhs.pointer, p.at(p.lhs.offset, point), p.element);
    pointers.push_back(b.select(b.emitConditions(conditions), inside, zeros));
  }
  forChunks(b, Span(p.batch.size()), p.epilogue.width, [&](const Index &start, int64_t width) {
    Index batch = start + b.indices.lanes(width);
    Value sum = emitZero(b, p.element, width);
    for (int64_t step = 0; step < depth; ++step) {
      Point point{batch, row, 0, step};
      Value lhs = zeros ? b.load(pointers[step], batch, p.element) : p.read(p.lhs, point);
      sum = emitMultiplyAdd(b, lhs, p.read(p.rhs, point), sum);
    }
    p.finish({batch, row, 0, 0}, sum);
  });
}

/// One row of a long depth, several vectors at a time to hide the latency of the sums.
static void emitLoopedRow(const Product &p, const Index &row) {
  Evaluator &b = p.b;
  int64_t lanes = 4 * p.width;
  Type blocked = p.element.isInteger() ? nullptr : p.element;
  forChunks(b, Span(p.batch.size()), lanes, [&](const Index &start, int64_t width) {
    Index batch = start + b.indices.lanes(width);
    auto addTerm = [&](ArrayRef<Index> step, ValueRange sum) -> Values {
      Point point{batch, row, 0, step.front()};
      Value lhs = p.read(p.lhs, point);
      return {emitMultiplyAdd(b, lhs, p.read(p.rhs, point), sum.front())};
    };
    p.finish(
        {batch, row, 0, 0},
        Totals::sweep(b, blocked, p.depth.size(), emitZero(b, p.element, width), addTerm).front());
  });
}

void emitDepthwise(const Product &p, ArrayRef<Index> bounds) {
  Evaluator &b = p.b;
  b.note("depthwise");
  b.noteWidth(p.width);
  Value zeros;
  if (!bounds.empty()) {
    zeros = b.scratch(p.batch.size() * getBytes(p.element));
    forChunks(b, Span(p.batch.size()), p.width, [&](const Index &start, int64_t width) {
      b.store(emitZero(b, p.element, width), zeros, start + b.indices.lanes(width), p.element);
    });
  }
  std::optional<int64_t> depth = p.depth.size().getConstant();
  double cycles =
      (estimate(p.batch.size()) / p.width + 2) * (estimate(p.depth.size()) + p.epilogue.cost / 2);
  forItems(b, p.rows.size(), cycles, [&](const Index &row) {
    if (depth && *depth <= kMaxUnrolledDepth)
      emitUnrolledRow(p, bounds, zeros, row, *depth);
    else
      emitLoopedRow(p, row);
  });
}

/// The sums of `count` rows from `first` on, for the vector `batch`.
static Values sumNeighbours(const Product &p, const Index &batch, const Index &first,
                            int64_t count) {
  Evaluator &b = p.b;
  // Neighbouring taps are straight code, in which neighbouring pixels find each other's loads.
  constexpr int64_t kMaxTaps = 9;
  std::optional<Axes::Run> even = p.depth.findRun(b.indices, p.lhs.offset);
  int64_t depth = *p.depth.size().getConstant(), run = even ? *even->extent.getConstant() : 1;
  int64_t taps = evenBlocks(run, 1, kMaxTaps).front();
  Type blocked = p.element.isInteger() || depth <= kMaxRun ? nullptr : p.element;
  Totals totals(b, SmallVector<Type>(count, blocked), depth);
  auto addRun = [&](const Index &segment, ValueRange before) {
    auto add = [&](const Index &start, int64_t length, ValueRange carried) {
      Values sums(carried);
      for (int64_t tap = 0; tap < length; ++tap) {
        Index step = segment * run + start + tap;
        Value weight = p.read(p.rhs, {batch, first, 0, step});
        for (int64_t row = 0; row < count; ++row)
          sums[row] =
              emitMultiplyAdd(b, p.read(p.lhs, {batch, first + row, 0, step}), weight, sums[row]);
      }
      return sums;
    };
    Values after =
        totals.loop(0, run / taps, taps, run, before, [&](const Index &piece, ValueRange carried) {
          return add(piece * taps, taps, carried);
        });
    return add(run - run % taps, run % taps, after);
  };
  Values zeros(count, emitZero(b, p.element, batch.getWidth()));
  return totals.finish(totals.loop(0, depth / run, run, depth, totals.start(zeros), addRun));
}

void emitDepthwiseLines(Product p, const Axes &lines) {
  Evaluator &b = p.b;
  b.note("depthwise");
  b.noteWidth(p.width);
  // Each pixel has a register for its sum, and about two for inputs.
  constexpr int64_t kMaxPixels = 8, kMaxStretch = 128;
  Index length = p.rows.size(), features = p.batch.size();
  int64_t known = length.getConstant().value_or(kMaxStretch);
  int64_t pixels =
      evenBlocks(known, 1, std::min<int64_t>(kMaxPixels, b.target.vectorRegisters / 3)).front();
  int64_t stretch = evenBlocks(known, pixels, kMaxStretch).front();
  Indices items = {lines.size(), ceilDiv(length, stretch)};
  double cycles = std::min<double>(stretch, estimate(length)) *
                  std::ceil(estimate(features) / p.width) *
                  (estimate(p.depth.size()) + p.epilogue.cost) / 2;
  forItems(b, product(items), cycles, [&](const Index &item) {
    Indices place = delinearize(item, items);
    Product line = p;
    for (Operand *operand : {&line.lhs, &line.rhs}) {
      operand->offset = lines.at(operand->offset, place[0]);
      for (Index &coordinate : operand->index)
        coordinate = lines.at(coordinate, place[0]);
    }
    for (Index &coordinate : line.resultIndex)
      coordinate = lines.at(coordinate, place[0]);

    Span own(length, stretch, place[1]);
    Value sums = b.scratch(features * (pixels * getBytes(p.element)));
    b.loop(0, ceilDiv(own.count, pixels), [&](const Index &tile) {
      Span some(length, pixels, place[1] * (stretch / pixels) + tile);
      forChunks(b, some, pixels, [&](const Index &first, int64_t count) {
        forChunks(b, Span(features), p.width, [&](const Index &start, int64_t width) {
          Index batch = start + b.indices.lanes(width);
          for (auto [row, sum] :
               llvm::enumerate(sumNeighbours(line, batch, some.begin + first, count)))
            b.store(sum, sums, (first + int64_t(row)) * features + batch, p.element);
        });
      });
      b.loop(0, some.count, [&](const Index &row) {
        forChunks(b, Span(features), p.epilogue.width, [&](const Index &start, int64_t width) {
          Index batch = start + b.indices.lanes(width);
          line.finish({batch, some.begin + row, 0, 0},
                      b.load(sums, row * features + batch, p.element));
        });
      });
    });
  });
}

} // namespace tenon::contraction
