// Each patch of the input, and each filter, is transformed to 16 or 36 values. Summing over the
// input features is then that many matrix products, whose rows are patches. A third transform turns
// their sums into a square of the output.
//
// The smaller operand is transformed first, for all tasks. Each task transforms its part of the
// other into its cache, so the larger form of that one is never in main memory.
#include "Targets/Cpu/Contraction/Winograd.h"

#include "Targets/Cpu/Contraction/Tile.h"
#include "Targets/Cpu/Contraction/WinogradTransforms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <numeric>

using namespace mlir;

namespace tenon::contraction {
namespace {

constexpr int64_t kTaps = Transforms::kTaps;

int64_t countProducts(int64_t side) { return (side + kTaps - 1) * (side + kTaps - 1); }

/// The rows of sums, over all the products, that a task keeps in the second-level cache.
constexpr int64_t kCachedRows = 66 * 36;
/// The most input features in a block of the filters that is transformed at once.
constexpr int64_t kMaxDepthBlock = 64;
/// The steps of a tile between two turns of prefetching. A burst of requests would stall it.
constexpr int64_t kDepthPiece = 16;
/// With shared filters, the patches of a task, and the most input features that its cache holds.
constexpr int64_t kOwnPatches = 28, kMaxOwnInputs = 256;
/// A run-time number of patches may be small, so its filters are shared only up to these weights
/// for each tap, and its tiles are no taller than this.
constexpr int64_t kMaxSharedWeights = 128 * 128, kMaxRunTimeTileRows = 9;
constexpr int64_t kMinTileRows = 4, kMaxTileRows = 14;
/// With fewer patches, the time goes into reading the filter, which direct sums do in longer runs.
constexpr double kMinPatches = 8;
/// Cycles, times the lanes: for one multiplication, and for each value of a transformed filter and
/// of a transformed patch.
constexpr double kMultiply = 0.53, kFilter = 4, kPatch = 3;
/// The same for the direct sums: one multiplication, and packing one weight.
constexpr double kDirectMultiply = 0.5, kDirectFilter = 6;

int64_t getMaxPatchBlock(int64_t side) { return kCachedRows / countProducts(side); }

/// The output features of a tile: two vectors, unless one or three leave fewer lanes idle.
int64_t chooseTileColumns(int64_t outputs, int64_t lanes) {
  if (outputs <= lanes)
    return lanes;
  return (llvm::alignTo(outputs, 3 * lanes) < llvm::alignTo(outputs, 2 * lanes) ? 3 : 2) * lanes;
}

class WinogradEmitter {
public:
  WinogradEmitter(const Product &product, const WinogradShape &shape, const WinogradInput &input)
      : b(product.b), product(product), shape(shape), input(input), element(product.element),
        side(shape.side), patchSide(side + kTaps - 1), products(countProducts(side)),
        transforms(b, side), lanes(b.indices.lanes(product.width)),
        grid({shape.images, ceilDiv(shape.height, side), ceilDiv(shape.width, side)}),
        patches(tenon::product(grid)) {
    chooseBlocks();
  }

  void emit() {
    // Transforming an operand packs it.
    Schedule shown = s;
    shown.lhs = shown.rhs = Schedule::Panels;
    describe(product, shown);
    zeros = b.scratch(llvm::alignTo(shape.inputs, product.width) * getBytes(element));
    b.loop(0, ceilDiv(shape.inputs, product.width), [&](const Index &vector) {
      b.store(emitZero(b, element, 1), zeros, vector * product.width + lanes, element);
    });
    sharesFilters ? emitWithSharedFilters() : emitWithSharedInputs();
  }

private:
  /// Scratch memory for sets of matrices, one for each product.
  struct Matrices {
    Value pointer;
    int64_t pitch = 0;
    int64_t columns = 0;

    Index at(const Index &matrix, const Index &row, const Index &column) const {
      return matrix * pitch + row * columns + column;
    }
  };

  /// Some consecutive patches.
  struct Patches {
    Index begin, count;
  };

  bool isLocal() const { return side == WinogradShape::kLocalSide; }
  int64_t countDepthBlocks() const { return llvm::divideCeilSigned(shape.inputs, s.depthBlock); }
  int64_t countPieces() const { return llvm::divideCeilSigned(s.depthBlock, s.depthPiece); }
  int64_t countColumnBlocks() const { return llvm::divideCeilSigned(shape.outputs, s.columnBlock); }

  Matrices allocate(const Index &sets, int64_t rows, int64_t columns) {
    int64_t pitch = spreadPitch(rows * columns, element);
    return {b.scratch(sets * (products * pitch * getBytes(element))), pitch, columns};
  }

  void chooseBlocks() {
    std::optional<int64_t> known = patches.getConstant();
    sharesFilters =
        shape.inputs <= kMaxOwnInputs &&
        (known ? *known > shape.outputs : shape.inputs * shape.outputs <= kMaxSharedWeights);
    s.lhsLanes = multipliesByLane(product) ? Schedule::LanesInDepth : Schedule::Scalars;
    s.columnBlock = s.tileColumns = chooseTileColumns(shape.outputs, product.width);
    int64_t vectors = s.tileColumns / product.width;
    int64_t fitting = (b.target.vectorRegisters - vectors - 1) /
                      (multipliesByLane(product) ? vectors + 1 : vectors);
    fitting = std::clamp(fitting, kMinTileRows, kMaxTileRows);
    directPatches = fitting / (WinogradShape::kLocalSide * WinogradShape::kLocalSide);

    int64_t count = known.value_or(kCachedRows);
    auto cost = [&](int64_t rows) { return llvm::divideCeilSigned(count, rows) * (rows + 0.5); };
    s.tileRows = kMinTileRows;
    for (int64_t rows = kMinTileRows; rows <= fitting && (known || rows <= kMaxRunTimeTileRows);
         ++rows)
      s.tileRows = cost(rows) < cost(s.tileRows) ? rows : s.tileRows;
    s.rowBlock = sharesFilters ? int64_t(llvm::alignTo(kOwnPatches, s.tileRows))
                               : evenBlocks(count, s.tileRows, getMaxPatchBlock(side)).front();
    s.depthBlock = evenBlocks(shape.inputs, product.width, kMaxDepthBlock).front();
    s.depthPiece = kDepthPiece;
  }

  void emitWithSharedFilters() {
    Indices blocks = {countColumnBlocks(), countDepthBlocks()};
    filters = allocate(blocks[0], shape.inputs, s.columnBlock);
    Value zeroCounts = b.scratch(tenon::product(blocks) * getBytes(element));
    forItems(b, tenon::product(blocks),
             kFilter * products * s.depthBlock * s.columnBlock / product.width,
             [&](const Index &block) {
               Indices at = delinearize(block, blocks);
               Span depth(shape.inputs, s.depthBlock, at[1]);
               b.store(transformFilters(depth, at[0], at[0] * products, depth.begin), zeroCounts,
                       block, element);
             });

    // An even number of tasks, whose strips differ by one at most.
    Index strips = ceilDiv(patches, s.tileRows);
    Index tasks = min(ceilDiv(strips, 2 * s.rowBlock / s.tileRows) * 2, strips);
    forTasks(b, tasks, true, [&](const Index &task) {
      Index begin = floorDiv(task * strips, tasks) * s.tileRows;
      Index end = min(floorDiv((task + 1) * strips, tasks) * s.tileRows, patches);
      Patches own{b.assume(begin, {0, patches.getRange().max}),
                  b.assume(end - begin, {1, s.rowBlock})};
      inputs = allocate(1, s.rowBlock, spreadPitch(shape.inputs, element));
      sums = allocate(1, s.rowBlock, s.columnBlock);
      b.loop(0, ceilDiv(own.count, s.tileRows) * s.tileRows, [&](const Index &row) {
        Values pixels = locatePatch(own.begin + row);
        transformInput(pixels, Span(shape.inputs), 0, row);
      });
      b.loop(0, blocks[0], [&](const Index &column) {
        auto add = [&](const Index &block, ValueRange sum) -> Values {
          return {emitAdd(b, sum[0], b.load(zeroCounts, column * blocks[1] + block, element))};
        };
        Value zeroCount = b.loop(0, blocks[1], emitZero(b, element, 1), add).front();
        unlessMasked(zeroCount, [&] {
          b.loop(0, products, [&](const Index &matrix) {
            multiply(matrix, column * products + matrix, matrix, own.count, shape.inputs, 0);
          });
        });
        finishBlock(own, column, zeroCount);
      });
    });
  }

  void emitWithSharedInputs() {
    Indices tasks = {ceilDiv(patches, s.rowBlock), countColumnBlocks()};
    int64_t blocks = countDepthBlocks();
    inputs = allocate(tasks[0] * blocks, s.rowBlock, s.depthBlock);
    forItems(b, ceilDiv(patches, s.tileRows) * s.tileRows,
             kPatch * products * shape.inputs / product.width, [&](const Index &patch) {
               Values pixels = locatePatch(patch);
               b.loop(0, blocks, [&](const Index &block) {
                 transformInput(pixels, Span(shape.inputs, s.depthBlock, block),
                                (floorDiv(patch, s.rowBlock) * blocks + block) * products,
                                mod(patch, s.rowBlock));
               });
             });

    forTasks(b, tenon::product(tasks), true, [&](const Index &task) {
      Indices at = delinearize(task, tasks);
      Span own(patches, s.rowBlock, at[0]);
      filters = allocate(1, s.depthBlock, s.columnBlock);
      sums = allocate(1, s.rowBlock, s.columnBlock);
      auto addBlock = [&](const Index &block, ValueRange earlier) -> Values {
        Span depth(shape.inputs, s.depthBlock, block);
        Value zeroCount = emitAdd(b, earlier[0], transformFilters(depth, at[1], 0, 0));
        unlessMasked(zeroCount, [&] {
          Index turns = ceilDiv(own.count, s.tileRows) * countPieces();
          Index share =
              b.assume(ceilDiv(kTaps * kTaps * s.depthBlock, turns * products), {.min = 1});
          b.loop(0, products, [&](const Index &matrix) {
            Index inputMatrix = (at[0] * blocks + block) * products + matrix;
            auto askAhead = [&](const Index &strip, const Index &piece) {
              int64_t length = s.tileRows * s.depthPiece;
              prefetchRun(b, inputs.pointer,
                          inputs.at(inputMatrix, (strip + 2) * s.tileRows, piece * length), length,
                          element);
              Index turn = matrix * turns + strip * countPieces() + piece;
              prefetchFilters(mod(block + 1, blocks), at[1] + floorDiv(block + 1, blocks),
                              turn * share, share);
            };
            multiply(inputMatrix, matrix, matrix, own.count, depth.count, block, askAhead);
          });
        });
        return {zeroCount};
      };
      Value zeroCount = b.loop(0, blocks, emitZero(b, element, 1), addBlock).front();
      finishBlock({own.begin, own.count}, at[1], zeroCount);
    });
  }

  Value compareWithZero(arith::CmpFPredicate test, Value value) {
    return arith::CmpFOp::create(b, test, value, emitZero(b, element, getWidth(value)));
  }

  /// A zero weight hides an input from the direct sums, as in a causal mask, but not from the
  /// transforms' rounding. So a block of outputs that has one is left to the direct sums.
  void unlessMasked(Value zeroCount, function_ref<void()> body) {
    isLocal() ? b.when(compareWithZero(arith::CmpFPredicate::OEQ, zeroCount), body) : body();
  }

  Index depthOf(const Index &y, const Index &x, const Index &feature) const {
    return (y * kTaps + x) * shape.inputs + feature;
  }

  /// The features of a pixel of the patch at `place`, which are zeros in the padding.
  Value locatePixel(ArrayRef<Index> place, const Index &down, const Index &across) {
    Index y = place[1] * side + down - input.top, x = place[2] * side + across - input.left;
    Indices bounds = {y, input.height - 1 - y, x, input.width - 1 - x};
    llvm::erase_if(bounds, [](const Index &bound) { return bound.getRange().min >= 0; });
    Value inside = advance(b, input.pointer, input.locate(place[0], y, x), element);
    return bounds.empty() ? inside : b.select(b.emitConditions(bounds), inside, zeros);
  }

  /// Patches past the end, which fill up the last tile, repeat the last.
  Indices placeOf(const Index &patch) {
    Indices place = delinearize(min(patch, patches - 1), grid);
    for (auto [at, extent] : llvm::zip_equal(place, grid))
      at = b.assume(at, {0, (extent - 1).getRange().max});
    return place;
  }

  Values locatePatch(const Index &patch) {
    Indices place = placeOf(patch);
    return llvm::map_to_vector(llvm::seq(products), [&](int64_t pixel) {
      return locatePixel(place, pixel / patchSide, pixel % patchSide);
    });
  }

  void transformInput(ArrayRef<Value> pixels, const Span &depth, const Index &firstMatrix,
                      const Index &row) {
    forChunks(b, depth, product.width, [&](const Index &start, int64_t count) {
      Index feature = start + b.indices.lanes(count);
      auto read = [&](int64_t y, int64_t x) {
        return b.load(pixels[y * patchSide + x], depth.begin + feature, element);
      };
      transforms.input(read, [&](int64_t y, int64_t x, Value value) {
        b.store(value, inputs.pointer, inputs.at(firstMatrix + y * patchSide + x, row, feature),
                element);
      });
    });
  }

  /// Returns a float that is zero unless one of these weights is.
  Value transformFilters(const Span &depth, const Index &columnBlock, const Index &firstMatrix,
                         const Index &firstRow) {
    Span columns(shape.outputs, s.columnBlock, columnBlock);
    auto addRow = [&](const Index &row, ValueRange before) {
      auto store = [&](Value value, const Index &matrix, const Index &start) {
        b.store(value, filters.pointer,
                filters.at(firstMatrix + matrix, firstRow + row, start + lanes), element);
      };
      b.loop(ceilDiv(columns.count, product.width), s.columnBlock / product.width,
             [&](const Index &idle) {
               b.loop(0, products, [&](const Index &matrix) {
                 store(emitZero(b, element, 1), matrix, idle * product.width);
               });
             });
      auto addVector = [&](const Index &start, int64_t count, ValueRange marks) -> Values {
        Values taps;
        Value isZero;
        for (int64_t tap = 0; tap < kTaps * kTaps; ++tap) {
          Point point{0, 0, columns.begin + start + b.indices.lanes(count),
                      depthOf(tap / kTaps, tap % kTaps, depth.begin + row)};
          Value weight = product.read(product.rhs, point, count);
          Value own = compareWithZero(arith::CmpFPredicate::OEQ, weight);
          isZero = isZero ? arith::OrIOp::create(b, isZero, own) : own;
          taps.push_back(padWithZeros(b, weight, product.width));
        }
        transforms.filter(
            [&](int64_t y, int64_t x) { return taps[y * kTaps + x]; },
            [&](int64_t y, int64_t x, Value value) { store(value, y * patchSide + x, start); });
        Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));
        Value found = b.select(isZero, one, emitZero(b, element, 1));
        return {emitAdd(b, marks[0], padWithZeros(b, found, product.width))};
      };
      return forChunks(b, columns, product.width, before, addVector);
    };
    return sumLanes(b, b.loop(0, depth.count, emitZero(b, element, product.width), addRow));
  }

  /// Asks for `count` rows of a block of the filters.
  void prefetchFilters(const Index &depthBlock, const Index &columnBlock, const Index &first,
                       const Index &count) {
    const Operand &filter = product.rhs;
    int64_t line = product.getPanelWidth();
    if (!filter.pointer || (product.columns.findStride(b.indices, filter.offset) != 1 &&
                            !product.columns.findPanelStride(b.indices, filter.offset, line)))
      return;
    b.loop(first, min(first + count, kTaps * kTaps * s.depthBlock), [&](const Index &row) {
      Index tap = floorDiv(row, s.depthBlock);
      Index depth = tap * shape.inputs + depthBlock * s.depthBlock + mod(row, s.depthBlock);
      for (int64_t column = 0; column < s.columnBlock; column += line)
        prefetch(b, filter.pointer,
                 product.at(filter.offset, {0, 0, columnBlock * s.columnBlock + column, depth}),
                 filter.element);
    });
  }

  void multiply(const Index &inputMatrix, const Index &filterMatrix, const Index &matrix,
                const Index &rows, const Index &depth, const Index &earlierBlocks,
                function_ref<void(const Index &strip, const Index &piece)> beforePiece = nullptr) {
    b.loop(0, ceilDiv(rows, s.tileRows), [&](const Index &strip) {
      Index top = strip * s.tileRows;
      auto lhs = [&](const Index &row, const Index &first, const Index &step) {
        return b.load(inputs.pointer, inputs.at(inputMatrix, top + row, first + step), element);
      };
      auto rhs = [&](const Index &column, const Index &first, const Index &step) {
        return b.load(filters.pointer, filters.at(filterMatrix, first + step, column), element);
      };
      Tile tile{s.tileRows,   s.tileColumns,           Span(depth),   lhs,          rhs,
                sums.pointer, sums.at(matrix, top, 0), s.columnBlock, earlierBlocks};
      auto askAhead = [&](const Index &piece) { beforePiece(strip, piece); };
      if (beforePiece)
        tile.beforePiece = askAhead;
      emitTile(product, s, tile);
    });
  }

  /// The offset of a pixel's outputs in the squares of some patches.
  Index locateOutputs(const Index &patch, const Index &pixel) const {
    return (patch * (side * side) + pixel) * s.columnBlock;
  }

  /// Returns the sum of the outputs, lane by lane.
  Value transformOutputs(const Index &firstRow, const Index &count, Value squares) {
    int64_t vectors = s.columnBlock / product.width;
    auto addVector = [&](const Index &item, ValueRange before) -> Values {
      Index patch = floorDiv(item, vectors), column = mod(item, vectors) * product.width + lanes;
      auto read = [&](int64_t y, int64_t x) {
        return b.load(sums.pointer, sums.at(y * patchSide + x, firstRow + patch, column), element);
      };
      Value all;
      transforms.output(read, [&](int64_t y, int64_t x, Value value) {
        b.store(value, squares, locateOutputs(patch, y * side + x) + column, element);
        all = all ? emitAdd(b, all, value) : value;
      });
      return {emitAdd(b, before[0], all)};
    };
    return b.loop(0, count * vectors, emitZero(b, element, product.width), addVector).front();
  }

  Value isNotFinite(Value x) {
    Value zero = arith::SubFOp::create(b, x, x);
    return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, zero, zero);
  }

  /// The transforms subtract, so they make a NaN of an infinity, and may overflow where the direct
  /// sums do not. Those sums decide each output that is not finite, and the others keep their bits.
  /// They take a few patches at a time, or all at once where the filter is masked.
  void finishBlock(const Patches &own, const Index &columnBlock, Value zeroCount) {
    Span columns(shape.outputs, s.columnBlock, columnBlock);
    auto most = int64_t(llvm::alignTo(s.rowBlock, directPatches));
    Index bytes = locateOutputs(most, 0) * getBytes(element), size = 1;
    Value squares = b.scratch(bytes), isMasked;
    if (isLocal()) {
      isMasked = compareWithZero(arith::CmpFPredicate::ONE, zeroCount);
      size = b.indices.variable({directPatches, most},
                                b.select(isMasked, b.emit(most), b.emit(directPatches)));
    }
    b.loop(0, ceilDiv(own.count, size), [&](const Index &number) {
      Index first = number * size;
      Patches some{own.begin + first, min(size, own.count - first)};
      if (isLocal()) {
        auto transform = [&]() -> Values {
          return {isNotFinite(sumLanes(b, transformOutputs(first, some.count, squares)))};
        };
        Values mustRedo =
            b.branch(isMasked, isMasked.getType(), [&] { return Values{isMasked}; }, transform);
        b.when(mustRedo[0], [&] { redo(some, columns, isMasked, squares, b.scratch(bytes)); });
      } else {
        transformOutputs(first, some.count, squares);
      }
      b.loop(0, some.count,
             [&](const Index &patch) { finish(some.begin, patch, columns, squares); });
    });
  }

  void redo(const Patches &some, const Span &columns, Value isMasked, Value squares, Value direct) {
    int64_t blocks = countDepthBlocks();
    b.loop(0, kTaps * kTaps * blocks, [&](const Index &block) {
      b.loop(0, ceilDiv(some.count, directPatches), [&](const Index &tile) {
        sumDirectly(some.begin, tile * directPatches, columns, block, direct);
      });
    });
    b.loop(0, floorDiv(locateOutputs(some.count, 0), product.width), [&](const Index &vector) {
      Index offset = vector * product.width + lanes;
      Value first = b.load(squares, offset, element), exact = b.load(direct, offset, element);
      b.store(b.select(isMasked, exact, b.select(isNotFinite(first), exact, first)), squares,
              offset, element);
    });
  }

  /// Adds a block of the depth of one tap to the squares of a tile of patches.
  void sumDirectly(const Index &firstPatch, const Index &tile, const Span &columns,
                   const Index &block, Value squares) {
    Indices at = delinearize(block, {kTaps, kTaps, countDepthBlocks()});
    Span depth(shape.inputs, s.depthBlock, at[2]);
    // A loop finds the pixels, since this code seldom runs and should be quick to compile.
    int64_t rows = directPatches * side * side;
    Type address = b.getI64Type();
    Value table = b.scratch(rows * getBytes(address));
    b.loop(0, rows, [&](const Index &row) {
      Indices own = delinearize(row, {directPatches, side, side});
      Value pixel =
          locatePixel(placeOf(firstPatch + tile + own[0]), own[1] + at[0], own[2] + at[1]);
      b.store(LLVM::PtrToIntOp::create(b, address, pixel), table, row, address);
    });
    Values pixels = llvm::map_to_vector(llvm::seq(rows), [&](int64_t row) -> Value {
      return LLVM::IntToPtrOp::create(b, zeros.getType(), b.load(table, row, address));
    });
    auto lhs = [&](const Index &pixel, const Index &first, const Index &step) {
      return b.load(pixels[*pixel.getConstant()], depth.begin + first + step, element);
    };
    auto rhs = [&](const Index &column, const Index &first, const Index &step) {
      return product.read(product.rhs, {0, 0, columns.begin + column,
                                        depthOf(at[0], at[1], depth.begin + first + step)});
    };
    forChunks(b, columns, s.tileColumns, [&](const Index &, int64_t width) {
      emitTile(product, s,
               {rows, width, Span(depth.count), lhs, rhs, squares, locateOutputs(tile, 0),
                s.columnBlock, block});
    });
  }

  void finish(const Index &firstPatch, const Index &patch, const Span &columns, Value squares) {
    Indices place = placeOf(firstPatch + patch);
    Span down(shape.height, side, place[1]), across(shape.width, side, place[2]);
    b.loop(0, down.count, [&](const Index &y) {
      b.loop(0, across.count, [&](const Index &x) {
        Index row = (place[0] * shape.height + down.begin + y) * shape.width + across.begin + x;
        int64_t width = std::gcd(product.epilogue.width, s.columnBlock);
        forChunks(b, columns, width, [&](const Index &start, int64_t count) {
          Index column = start + b.indices.lanes(count);
          product.finish({0, row, columns.begin + column, 0},
                         b.load(squares, locateOutputs(patch, y * side + x) + column, element));
        });
      });
    });
  }

  Evaluator &b;
  const Product &product;
  const WinogradShape &shape;
  const WinogradInput &input;
  Type element;
  int64_t side, patchSide, products;
  Transforms transforms;
  Index lanes;
  /// The images, and the squares down and across each.
  Indices grid;
  Index patches;
  Schedule s;
  bool sharesFilters = false;
  /// The patches in a tile of the direct sums.
  int64_t directPatches = 1;
  Matrices inputs, filters, sums;
  /// A pixel of the padding.
  Value zeros;
};

} // namespace

double WinogradShape::estimateShare(int64_t lanes) const {
  double patches = estimate(images * ceilDiv(height, side) * ceilDiv(width, side));
  if (patches < kMinPatches)
    return INFINITY;
  double pixels = estimate(images * height * width);
  double direct = (pixels * kDirectMultiply + kDirectFilter) * kTaps * kTaps * inputs *
                  llvm::alignTo(outputs, lanes);
  double columns = llvm::alignTo(outputs, chooseTileColumns(outputs, lanes));
  double each = (kMultiply * patches + kFilter * std::ceil(patches / getMaxPatchBlock(side))) *
                    inputs * columns +
                kPatch * patches * (llvm::alignTo(inputs, lanes) + columns);
  return countProducts(side) * each / direct;
}

void emitWinograd(const Product &product, const WinogradShape &shape, const WinogradInput &input) {
  product.b.note("winograd", shape.side == WinogradShape::kLocalSide);
  product.b.note("winograd-4x4", shape.side == WinogradShape::kInexactSide);
  WinogradEmitter(product, shape, input).emit();
}

} // namespace tenon::contraction
