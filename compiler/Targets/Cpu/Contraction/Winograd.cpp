// Each patch of the input, and each filter, is transformed to 16 or 36 values. Summing over the
// input features is then that many matrix products, whose rows are patches. A third transform turns
// their sums into a square of the output.
#include "Targets/Cpu/Contraction/Winograd.h"

#include "Targets/Cpu/Contraction/Tile.h"
#include "Targets/Cpu/Contraction/WinogradTransforms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

constexpr int64_t kTaps = Transforms::kTaps;

int64_t countProducts(int64_t side) { return (side + kTaps - 1) * (side + kTaps - 1); }

/// The rows of sums, over all the products, that a task keeps in the second-level cache.
constexpr int64_t kCachedRows = 66 * 36;
/// The most output and input features in a block.
constexpr int64_t kMaxColumnBlock = 16, kMaxDepthBlock = 64;
/// With fewer patches, the time goes into reading the filter, which direct sums do in longer runs.
constexpr double kMinPatches = 8;
/// Cycles, times the lanes: for one multiplication, and for each value of a transformed filter and
/// of a transformed patch.
constexpr double kMultiply = 0.53, kFilter = 5, kPatch = 4;
/// The same for the direct sums: one multiplication, and packing one weight.
constexpr double kDirectMultiply = 0.5, kDirectFilter = 6;

int64_t getMaxPatchBlock(int64_t side) { return kCachedRows / countProducts(side); }

class WinogradEmitter {
public:
  WinogradEmitter(const Product &product, const WinogradShape &shape)
      : b(product.b), product(product), shape(shape), side(shape.side), patchSide(side + kTaps - 1),
        products(countProducts(side)), transforms(b, side), lanes(b.indices.lanes(product.width)),
        grid({shape.images, ceilDiv(shape.height, side), ceilDiv(shape.width, side)}),
        patches(tenon::product(grid)) {
    chooseBlocks();
  }

  void emit() {
    // Transforming an operand packs it.
    Schedule shown = s;
    shown.lhs = shown.rhs = Schedule::Panels;
    describe(product, shown);
    Index patchBlocks = ceilDiv(patches, s.rowBlock);
    inputs = allocate(patchBlocks * (shape.inputs / s.depthBlock), s.rowBlock, s.depthBlock);
    forItems(b, ceilDiv(patches, s.tileRows) * s.tileRows,
             4.0 * products * shape.inputs / product.width,
             [&](const Index &patch) { transformInput(patch); });
    Indices tasks = {patchBlocks, shape.outputs / s.columnBlock};
    Index count = tenon::product(tasks);
    if (isLocal())
      zeroMarks = b.scratch(count * product.width * getBytes(product.element));
    forTasks(b, count, true, [&](const Index &task) {
      Indices place = delinearize(task, tasks);
      ownMarks = task * product.width + lanes;
      emitTask(place[0], place[1] * s.columnBlock);
    });
    if (isLocal())
      redoIfMasked(count);
  }

private:
  bool isLocal() const { return side == WinogradShape::kLocalSide; }

  /// Runs `body` if the vector `marks` is all zeros, or with `ONE` if it is not.
  void whenMarks(arith::CmpFPredicate test, Value marks, function_ref<void()> body) {
    Value holds =
        arith::CmpFOp::create(b, test, sumLanes(b, marks), emitZero(b, product.element, 1));
    b.when(holds, body);
  }

  /// A zero weight hides an input from the direct sums, as in a causal mask, but not from the
  /// transforms' rounding. A task that meets one marks that and gives up.
  void unlessMasked(function_ref<void()> body) {
    if (!isLocal())
      return body();
    whenMarks(arith::CmpFPredicate::OEQ, b.load(zeroMarks, ownMarks, product.element), body);
  }

  void markZeros(ValueRange weights) {
    Value marks = b.load(zeroMarks, ownMarks, product.element), isZero;
    for (Value weight : weights) {
      Value own = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, weight,
                                        emitZero(b, product.element, product.width));
      isZero = isZero ? arith::OrIOp::create(b, isZero, own) : own;
    }
    Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));
    b.store(b.select(isZero, one, marks), zeroMarks, ownMarks, product.element);
  }

  void redoIfMasked(const Index &tasks) {
    auto add = [&](const Index &task, ValueRange sum) -> Values {
      return {emitAdd(b, sum.front(),
                      b.load(zeroMarks, task * product.width + lanes, product.element))};
    };
    Value marks = b.loop(0, tasks, emitZero(b, product.element, product.width), add).front();
    // The report describes the usual case.
    llvm::SaveAndRestore<Observer *> unobserved(b.observer, nullptr);
    whenMarks(arith::CmpFPredicate::ONE, marks, [&] { emitProduct(product); });
  }

  /// Scratch memory for sets of matrices, one for each product.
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
    return {b.scratch(sets * (products * pitch * getBytes(product.element))), pitch, columns};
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
    s.rowBlock = evenBlocks(count, s.tileRows, getMaxPatchBlock(side)).front();
    s.columnBlock = findDivisor(shape.outputs, s.tileColumns, kMaxColumnBlock);
    s.depthBlock = findDivisor(shape.inputs, product.width, kMaxDepthBlock);
  }

  /// The product's row for a pixel of a patch's square.
  Index rowOf(ArrayRef<Index> square, const Index &y, const Index &x) const {
    return (square[0] * shape.height + square[1] * side + y) * shape.width + square[2] * side + x;
  }
  Index depthOf(const Index &y, const Index &x, const Index &input) const {
    return (y * kTaps + x) * shape.inputs + input;
  }

  /// The offset in lhs of a pixel of the patch at `place`. It may lie in the padding past the last.
  Index locate(ArrayRef<Index> place, const Index &y, const Index &x, const Index &input) const {
    auto offsetOf = [&](const Index &row, const Index &depth) {
      return product.at(product.lhs.offset, {0, row, 0, depth});
    };
    Index down = offsetOf(0, depthOf(1, 0, 0)) - offsetOf(0, 0);
    Index across = offsetOf(0, depthOf(0, 1, 0)) - offsetOf(0, 0);
    return offsetOf(rowOf(place, 0, 0), input) + y * down + x * across;
  }

  /// Patches past the end, which fill up the last tile, repeat the last.
  void transformInput(const Index &patch) {
    Indices place = delinearize(min(patch, patches - 1), grid);
    int64_t blocks = shape.inputs / s.depthBlock;
    b.loop(0, shape.inputs / product.width, [&](const Index &vector) {
      Index input = vector * product.width + lanes;
      Index set = floorDiv(patch, s.rowBlock) * blocks + floorDiv(input, s.depthBlock);
      auto read = [&](int64_t y, int64_t x) {
        return b.load(product.lhs.pointer, locate(place, y, x, input), product.element);
      };
      transforms.input(read, [&](int64_t y, int64_t x, Value value) {
        Index matrix = set * products + y * patchSide + x;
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
    if (isLocal())
      b.store(emitZero(b, product.element, 1), zeroMarks, ownMarks, product.element);
    auto multiplyBlock = [&](const Index &block) {
      b.loop(0, products, [&](const Index &matrix) {
        prefetchFilters(mod(block + 1, blocks) * s.depthBlock,
                        firstOutput + floorDiv(block + 1, blocks) * s.columnBlock, matrix);
        multiply((patchBlock * blocks + block) * products + matrix, matrix, own.count, block);
      });
    };
    b.loop(0, blocks, [&](const Index &block) {
      unlessMasked([&] { transformFilters(block * s.depthBlock, firstOutput); });
      unlessMasked([&] { multiplyBlock(block); });
    });
    Value square = b.scratch(side * side * s.columnBlock * getBytes(product.element));
    unlessMasked([&] {
      b.loop(0, own.count, [&](const Index &patch) {
        Indices place = delinearize(own.begin + patch, grid);
        transformOutput(patch, square);
        if (isLocal())
          redoUnlessFinite(place, firstOutput, square);
        finish(place, firstOutput, square);
      });
    });
  }

  void forColumns(function_ref<void(const Index &)> body) {
    b.loop(0, s.columnBlock / product.width,
           [&](const Index &vector) { body(vector * product.width + lanes); });
  }

  void transformFilters(const Index &firstInput, const Index &firstOutput) {
    b.loop(0, s.depthBlock, [&](const Index &input) {
      forColumns([&](const Index &column) {
        Values taps;
        for (int64_t tap = 0; tap < kTaps * kTaps; ++tap) {
          Point point{0, 0, firstOutput + column,
                      depthOf(tap / kTaps, tap % kTaps, firstInput + input)};
          taps.push_back(product.read(product.rhs, point, product.width));
        }
        if (isLocal())
          markZeros(taps);
        auto read = [&](int64_t y, int64_t x) { return taps[y * kTaps + x]; };
        transforms.filter(read, [&](int64_t y, int64_t x, Value value) {
          b.store(value, filters.pointer, filters.at(y * patchSide + x, input, column),
                  product.element);
        });
      });
    });
  }

  /// Asks for one product's share of a block of the filters.
  void prefetchFilters(const Index &firstInput, const Index &firstOutput, const Index &share) {
    const Operand &filter = product.rhs;
    int64_t line = product.getPanelWidth();
    if (!filter.pointer || (product.columns.findStride(b.indices, filter.offset) != 1 &&
                            !product.columns.findPanelStride(b.indices, filter.offset, line)))
      return;
    int64_t all = kTaps * kTaps * s.depthBlock, rows = llvm::divideCeilSigned(all, products);
    b.loop(share * rows, min((share + 1) * rows, all), [&](const Index &row) {
      Index tap = floorDiv(row, s.depthBlock), input = firstInput + mod(row, s.depthBlock);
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
        return b.load(sums.pointer, sums.at(y * patchSide + x, patch, column), product.element);
      };
      transforms.output(read, [&](int64_t y, int64_t x, Value value) {
        b.store(value, square, (y * side + x) * s.columnBlock + column, product.element);
      });
    });
  }

  Value isNotFinite(Value x) {
    Value zero = arith::SubFOp::create(b, x, x);
    return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, zero, zero);
  }

  /// The transforms subtract, so they make a NaN of an infinity, and may overflow where the direct
  /// sums do not. Those sums decide each output that is not finite, and the others keep their bits.
  void redoUnlessFinite(ArrayRef<Index> place, const Index &firstOutput, Value square) {
    int64_t size = side * side * s.columnBlock;
    Value all = b.load(square, lanes, product.element);
    for (int64_t next = product.width; next < size; next += product.width)
      all = emitAdd(b, all, b.load(square, lanes + next, product.element));
    Value direct = b.scratch(size * getBytes(product.element));
    b.when(isNotFinite(sumLanes(b, all)), [&] {
      b.loop(0, s.columnBlock / s.tileColumns, [&](const Index &panel) {
        b.loop(0, kTaps * kTaps, [&](const Index &tap) {
          sumDirectly(place, firstOutput, panel * s.tileColumns, tap, direct);
        });
      });
      b.loop(0, size / product.width, [&](const Index &vector) {
        Index offset = vector * product.width + lanes;
        Value first = b.load(square, offset, product.element);
        b.store(b.select(isNotFinite(first), b.load(direct, offset, product.element), first),
                square, offset, product.element);
      });
    });
  }

  void sumDirectly(ArrayRef<Index> place, const Index &firstOutput, const Index &left,
                   const Index &tap, Value square) {
    Index y = floorDiv(tap, kTaps), x = mod(tap, kTaps);
    auto lhs = [&](const Index &pixel, const Index &first, const Index &step) {
      return b.load(product.lhs.pointer,
                    locate(place, floorDiv(pixel, side) + y, mod(pixel, side) + x, first + step),
                    product.element);
    };
    auto rhs = [&](const Index &column, const Index &first, const Index &step) {
      return product.read(product.rhs,
                          {0, 0, firstOutput + left + column, depthOf(y, x, first + step)},
                          product.width);
    };
    emitTile(product, s,
             {side * side, s.tileColumns, Span(shape.inputs), lhs, rhs, square, left, s.columnBlock,
              tap});
  }

  void finish(ArrayRef<Index> place, const Index &firstOutput, Value square) {
    b.loop(0, Span(shape.height, side, place[1]).count, [&](const Index &y) {
      b.loop(0, Span(shape.width, side, place[2]).count, [&](const Index &x) {
        forChunks(b, Span(s.columnBlock), product.epilogue.width,
                  [&](const Index &start, int64_t n) {
                    Index column = start + b.indices.lanes(n);
                    product.finish(
                        {0, rowOf(place, y, x), firstOutput + column, 0},
                        b.load(square, (y * side + x) * s.columnBlock + column, product.element));
                  });
      });
    });
  }

  Evaluator &b;
  const Product &product;
  const WinogradShape &shape;
  int64_t side, patchSide, products;
  Transforms transforms;
  Index lanes;
  /// The images, and the squares down and across each.
  Indices grid;
  Index patches;
  Schedule s;
  Matrices inputs, filters, sums;
  /// A vector for each task, which is not all zeros once it has met a zero weight, and its offset.
  Value zeroMarks;
  Index ownMarks;
};

} // namespace

bool WinogradShape::fillsVectors(int64_t lanes) const {
  return inputs % lanes == 0 && outputs % (2 * lanes) == 0;
}

double WinogradShape::estimateShare() const {
  double patches =
      estimate(images) * llvm::divideCeilSigned(height, side) * llvm::divideCeilSigned(width, side);
  if (patches < kMinPatches)
    return INFINITY;
  double pairs = double(inputs) * outputs;
  double direct =
      (estimate(images) * height * width * kDirectMultiply + kDirectFilter) * kTaps * kTaps * pairs;
  double each = kMultiply * patches * pairs +
                kFilter * std::ceil(patches / getMaxPatchBlock(side)) * pairs +
                kPatch * patches * double(inputs + outputs);
  return countProducts(side) * each / direct;
}

void emitWinograd(const Product &product, const WinogradShape &shape) {
  product.b.note("winograd", shape.side == WinogradShape::kLocalSide);
  product.b.note("winograd-4x4", shape.side == WinogradShape::kInexactSide);
  WinogradEmitter(product, shape).emit();
}

} // namespace tenon::contraction
