// Products whose batch is the contiguous side, such as the channels of a depthwise convolution.
#include "Codegen/Kernel/Sums.h"
#include "Targets/Cpu/Contraction/Product.h"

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

} // namespace tenon::contraction
