// Each 6x6 patch of the input and each 3x3 filter is transformed to 36 values, one for each pair of
// the points 0, p, -p, q, -q and infinity. Summing over the input features is then 36 matrix
// products, whose rows are patches. A third transform turns 36 sums into a square of the output.
#include "Emit/Contraction/Winograd.h"

#include "Emit/Contraction/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

constexpr int64_t kSide = WinogradShape::kSide, kTaps = 3;
constexpr int64_t kPatch = kSide + kTaps - 1, kProducts = kPatch * kPatch;
/// These round several times less than the usual 1 and 2, and their powers are exact.
constexpr double p = 0.625, q = 1.5;

/// The transforms along one dimension, on vectors of floats.
class Transforms {
public:
  explicit Transforms(KernelBuilder &b) : b(b) {}

  Values filter(ArrayRef<Value> g) const {
    Values u = {g[0]};
    for (double x : {p, q}) {
      Value even = sum({{1, g[0]}, {x * x, g[2]}});
      u.append({sum({{1, even}, {x, g[1]}}), sum({{1, even}, {-x, g[1]}})});
    }
    u.push_back(g[2]);
    return u;
  }

  /// The coefficients are those of the points' Lagrange polynomials.
  Values input(ArrayRef<Value> d) const {
    constexpr double both = p * p * q * q, either = p * p + q * q;
    Values v = {sum({{1, d[0]}, {-either / both, d[2]}, {1 / both, d[4]}})};
    for (auto [x, other] : {std::pair{p, q}, {q, p}}) {
      double scale = 1 / (2 * x * x * (x * x - other * other));
      Value even = sum({{scale, sum({{1, d[4]}, {-other * other, d[2]}})}});
      Value odd = sum({{1, d[3]}, {-other * other, d[1]}});
      v.append({sum({{1, even}, {scale * x, odd}}), sum({{1, even}, {-scale * x, odd}})});
    }
    v.push_back(sum({{1, d[5]}, {-either, d[3]}, {both, d[1]}}));
    return v;
  }

  Values output(ArrayRef<Value> m) const {
    Value evenP = emitAdd(b, m[1], m[2]), oddP = arith::SubFOp::create(b, m[1], m[2]);
    Value evenQ = emitAdd(b, m[3], m[4]), oddQ = arith::SubFOp::create(b, m[3], m[4]);
    return {emitAdd(b, emitAdd(b, evenP, evenQ), m[0]), sum({{p, oddP}, {q, oddQ}}),
            sum({{p * p, evenP}, {q * q, evenQ}}),
            sum({{1, m[5]}, {p * p * p, oddP}, {q * q * q, oddQ}})};
  }

  /// Applies `transform` along both dimensions of a square with sides of `side`.
  void apply(Values (Transforms::*transform)(ArrayRef<Value>) const, int64_t side,
             function_ref<Value(int64_t y, int64_t x)> read,
             function_ref<void(int64_t y, int64_t x, Value)> write) const {
    auto line = [&](function_ref<Value(int64_t)> element) {
      return (this->*transform)(llvm::map_to_vector(llvm::seq(side), element));
    };
    SmallVector<Values> columns;
    for (int64_t x = 0; x < side; ++x)
      columns.push_back(line([&](int64_t y) { return read(y, x); }));
    for (int64_t y : llvm::seq<int64_t>(columns.front().size()))
      for (auto [x, value] : llvm::enumerate(line([&](int64_t x) { return columns[x][y]; })))
        write(y, x, value);
  }

private:
  Value sum(ArrayRef<std::pair<double, Value>> terms) const {
    Value total;
    for (auto [factor, value] : terms) {
      if (!total && factor == 1) {
        total = value;
        continue;
      }
      Value scalar = arith::ConstantOp::create(b, b.getF32FloatAttr(factor));
      total = total ? emitMultiplyAdd(b, scalar, value, total)
                    : arith::MulFOp::create(b, b.splat(scalar, getWidth(value)), value);
    }
    return total;
  }

  KernelBuilder &b;
};

/// A task keeps 36 blocks of sums, of this many patches, in the second-level cache.
constexpr int64_t kMaxPatchBlock = 66;

int64_t countSquares(int64_t pixels) { return llvm::divideCeilSigned(pixels, kSide); }

class WinogradEmitter {
public:
  WinogradEmitter(const Product &product, const WinogradShape &shape)
      : b(product.b), product(product), shape(shape), transforms(b),
        lanes(b.indices.lanes(product.width)),
        grid({shape.images, countSquares(shape.height), countSquares(shape.width)}),
        patches(tenon::product(grid)) {
    chooseBlocks();
  }

  void emit() {
    Index patchBlocks = ceilDiv(patches, s.rowBlock);
    inputs = allocate(patchBlocks * (shape.inputs / s.depthBlock), s.rowBlock, s.depthBlock);
    forItems(b, ceilDiv(patches, s.tileRows) * s.tileRows, 150.0 * shape.inputs / product.width,
             [&](const Index &patch) { transformInput(patch); });
    Indices tasks = {patchBlocks, shape.outputs / s.columnBlock};
    forTasks(b, tenon::product(tasks), true, [&](const Index &task) {
      Indices place = delinearize(task, tasks);
      emitTask(place[0], place[1] * s.columnBlock);
    });
  }

private:
  /// Scratch memory for sets of 36 matrices.
  struct Matrices {
    Value pointer;
    int64_t pitch = 0;
    int64_t columns = 0;

    Index at(const Index &matrix, const Index &row, const Index &column) const {
      return matrix * pitch + row * columns + column;
    }
  };

  Matrices allocate(const Index &sets, int64_t rows, int64_t columns) {
    int64_t pitch = spreadPitch(rows * columns, product.element);
    return {b.scratch(sets * (kProducts * pitch * getBytes(product.element))), pitch, columns};
  }

  /// The largest multiple of `unit` up to `limit` that divides `extent`.
  static int64_t findDivisor(int64_t extent, int64_t unit, int64_t limit) {
    int64_t size = std::max<int64_t>(limit / unit, 1) * unit;
    while (extent % size != 0)
      size -= unit;
    return size;
  }

  void chooseBlocks() {
    auto count = static_cast<int64_t>(estimate(patches));
    auto cost = [&](int64_t rows) { return llvm::divideCeilSigned(count, rows) * (rows + 0.5); };
    s.tileRows = 4;
    s.lhsLanes = multipliesByLane(product) ? Schedule::LanesInDepth : Schedule::Scalars;
    int64_t registersPerRow = multipliesByLane(product) ? 3 : 2;
    for (int64_t rows = 5; registersPerRow * rows + 4 <= b.target.vectorRegisters; ++rows)
      s.tileRows = cost(rows) < cost(s.tileRows) ? rows : s.tileRows;
    s.tileColumns = 2 * product.width;
    s.rowBlock = evenBlocks(count, s.tileRows, kMaxPatchBlock).front();
    s.columnBlock = findDivisor(shape.outputs, s.tileColumns, 16);
    s.depthBlock = findDivisor(shape.inputs, product.width, 64);
  }

  /// The product's row for a pixel of a patch's square.
  Index rowOf(ArrayRef<Index> square, const Index &y, const Index &x) const {
    return (square[0] * shape.height + square[1] * kSide + y) * shape.width + square[2] * kSide + x;
  }
  Index depthOf(const Index &y, const Index &x, const Index &input) const {
    return (y * kTaps + x) * shape.inputs + input;
  }

  /// Patches past the end, which fill up the last tile, repeat the last.
  void transformInput(const Index &patch) {
    auto offsetOf = [&](const Index &row, const Index &depth) {
      return product.at(product.lhs.offset, {0, row, 0, depth});
    };
    Index down = offsetOf(0, depthOf(1, 0, 0)) - offsetOf(0, 0);
    Index across = offsetOf(0, depthOf(0, 1, 0)) - offsetOf(0, 0);
    Index row = rowOf(delinearize(min(patch, patches - 1), grid), 0, 0);
    int64_t blocks = shape.inputs / s.depthBlock;
    b.loop(0, shape.inputs / product.width, [&](const Index &vector) {
      Index input = vector * product.width + lanes;
      Index set = floorDiv(patch, s.rowBlock) * blocks + floorDiv(input, s.depthBlock);
      auto read = [&](int64_t y, int64_t x) {
        return b.load(product.lhs.pointer, offsetOf(row, input) + y * down + x * across,
                      product.element);
      };
      transforms.apply(&Transforms::input, kPatch, read, [&](int64_t y, int64_t x, Value value) {
        Index matrix = set * kProducts + y * kPatch + x;
        b.store(value, inputs.pointer,
                inputs.at(matrix, mod(patch, s.rowBlock), mod(input, s.depthBlock)),
                product.element);
      });
    });
  }

  void emitTask(const Index &patchBlock, const Index &firstOutput) {
    Span own(patches, s.rowBlock, patchBlock);
    int64_t blocks = shape.inputs / s.depthBlock;
    filters = allocate(1, s.depthBlock, s.columnBlock);
    sums = allocate(1, s.rowBlock, s.columnBlock);
    b.loop(0, blocks, [&](const Index &block) {
      transformFilters(block * s.depthBlock, firstOutput);
      b.loop(0, kProducts, [&](const Index &matrix) {
        prefetchFilters(mod(block + 1, blocks) * s.depthBlock,
                        firstOutput + floorDiv(block + 1, blocks) * s.columnBlock, matrix);
        multiply((patchBlock * blocks + block) * kProducts + matrix, matrix, own.count, block);
      });
    });
    Value square = b.scratch(kSide * kSide * s.columnBlock * getBytes(product.element));
    b.loop(0, own.count, [&](const Index &patch) {
      transformOutput(patch, square);
      finish(delinearize(own.begin + patch, grid), firstOutput, square);
    });
  }

  void forColumns(function_ref<void(const Index &)> body) {
    b.loop(0, s.columnBlock / product.width,
           [&](const Index &vector) { body(vector * product.width + lanes); });
  }

  void transformFilters(const Index &firstInput, const Index &firstOutput) {
    b.loop(0, s.depthBlock, [&](const Index &input) {
      forColumns([&](const Index &column) {
        auto read = [&](int64_t y, int64_t x) {
          Point point{0, 0, firstOutput + column, depthOf(y, x, firstInput + input)};
          return product.read(product.rhs, point, product.width);
        };
        transforms.apply(&Transforms::filter, kTaps, read, [&](int64_t y, int64_t x, Value value) {
          b.store(value, filters.pointer, filters.at(y * kPatch + x, input, column),
                  product.element);
        });
      });
    });
  }

  /// Asks for one of 36 shares of a block of the filters.
  void prefetchFilters(const Index &firstInput, const Index &firstOutput, const Index &share) {
    const Operand &filter = product.rhs;
    int64_t line = product.getPanelWidth();
    if (!filter.pointer || (product.columns.findStride(b.indices, filter.offset) != 1 &&
                            !product.columns.findPanelStride(b.indices, filter.offset, line)))
      return;
    constexpr int64_t kSharesPerTap = kProducts / (kTaps * kTaps);
    int64_t rows = s.depthBlock / kSharesPerTap;
    Index tap = floorDiv(share, kSharesPerTap);
    b.loop(0, rows, [&](const Index &row) {
      Index input = firstInput + mod(share, kSharesPerTap) * rows + row;
      Index depth = depthOf(floorDiv(tap, kTaps), mod(tap, kTaps), input);
      for (int64_t column = 0; column < s.columnBlock; column += line)
        prefetch(b, filter.pointer, product.at(filter.offset, {0, 0, firstOutput + column, depth}),
                 filter.element);
    });
  }

  void multiply(const Index &inputMatrix, const Index &matrix, const Index &rows,
                const Index &earlierBlocks) {
    b.loop(0, ceilDiv(rows, s.tileRows), [&](const Index &strip) {
      b.loop(0, s.columnBlock / s.tileColumns, [&](const Index &panel) {
        Index top = strip * s.tileRows, left = panel * s.tileColumns;
        auto lhs = [&](const Index &row, const Index &, const Index &step) {
          return b.load(inputs.pointer, inputs.at(inputMatrix, top + row, step), product.element);
        };
        auto rhs = [&](const Index &column, const Index &, const Index &step) {
          return b.load(filters.pointer, filters.at(matrix, step, left + column), product.element);
        };
        prefetchRun(b, inputs.pointer, inputs.at(inputMatrix, top + 2 * s.tileRows, 0),
                    s.tileRows * s.depthBlock, product.element);
        emitTile(product, s,
                 {s.tileRows, s.tileColumns, Span(s.depthBlock), lhs, rhs, sums.pointer,
                  sums.at(matrix, top, left), s.columnBlock, earlierBlocks});
      });
    });
  }

  void transformOutput(const Index &patch, Value square) {
    forColumns([&](const Index &column) {
      auto read = [&](int64_t y, int64_t x) {
        return b.load(sums.pointer, sums.at(y * kPatch + x, patch, column), product.element);
      };
      transforms.apply(&Transforms::output, kPatch, read, [&](int64_t y, int64_t x, Value value) {
        b.store(value, square, (y * kSide + x) * s.columnBlock + column, product.element);
      });
    });
  }

  void finish(ArrayRef<Index> place, const Index &firstOutput, Value square) {
    b.loop(0, Span(shape.height, kSide, place[1]).count, [&](const Index &y) {
      b.loop(0, Span(shape.width, kSide, place[2]).count, [&](const Index &x) {
        forChunks(b, Span(s.columnBlock), product.epilogue.width,
                  [&](const Index &start, int64_t n) {
                    Index column = start + b.indices.lanes(n);
                    product.finish(
                        {0, rowOf(place, y, x), firstOutput + column, 0},
                        b.load(square, (y * kSide + x) * s.columnBlock + column, product.element));
                  });
      });
    });
  }

  Evaluator &b;
  const Product &product;
  const WinogradShape &shape;
  Transforms transforms;
  Index lanes;
  /// The images, and the squares down and across each.
  Indices grid;
  Index patches;
  Schedule s;
  Matrices inputs, filters, sums;
};

} // namespace

bool WinogradShape::pays(int64_t lanes) const {
  if (inputs % lanes != 0 || outputs % (2 * lanes) != 0)
    return false;
  double patches = estimate(images) * countSquares(height) * countSquares(width);
  // With fewer, the time goes into reading the filter, which direct sums do in longer runs.
  if (patches < 8)
    return false;
  double pairs = double(inputs) * outputs;
  double direct = (estimate(images) * height * width / 2 + 6) * kTaps * kTaps * pairs;
  double multiply = 0.6 * patches * kProducts * pairs;
  double transform =
      80 * std::ceil(patches / kMaxPatchBlock) * pairs + 400 * patches * double(inputs + outputs);
  return multiply + transform < 0.8 * direct;
}

void emitWinograd(const Product &product, const WinogradShape &shape) {
  product.b.note("winograd");
  WinogradEmitter(product, shape).emit();
}

} // namespace tenon::contraction
