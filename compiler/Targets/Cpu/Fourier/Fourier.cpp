// The kernel of a tenon.dft: each task brings a block of lines into scratch memory, computing them
// on the way, transforms them there and writes them out.
#include "Targets/Cpu/Fourier/Fourier.h"

#include "Core/Index/Trace.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Fourier/Block.h"
#include "Targets/Cpu/Loops/Vectors.h"

using namespace mlir;
using namespace tenon::contraction;

namespace tenon::fourier {
namespace {

class Transform {
public:
  Transform(Evaluator &b, const Stage &stage)
      : b(b), output(stage.outputs.front()), op(output.tensor.getDefiningOp<DftOp>()),
        input(op.getInput()), dim(op.getDimension()), batch(b.indices.shapeOf(input)) {
    part = op.getSignalType().getElementType();
    if (!op.isReal())
      part = cast<ComplexType>(part).getElementType();
    width = stage.optimize ? b.target.vectorBytes / getBytes(part) : 1;
    isPaired = op.isReal() && op.getLength() % 2 == 0;
    length = op.getLength() / (isPaired ? 2 : 1);
    batch[dim] = 1;
    b.bind(output.tensor, output.buffer);
    chooseLanes();
    chooseGroupSize();
  }

  void emit() {
    b.noteWidth(width);
    Index groups = ceilDiv(countLanes(), groupSize * width);
    double cycles = groupSize * length * (6 + std::log2(length));
    forItems(b, product(getOuterShape()) * groups, cycles, [&](const Index &item) {
      outer = getOuterShape().empty() ? 0 : floorDiv(item, groups);
      first = b.assume(item - outer * groups, {0, (groups - 1).getRange().max}) * groupSize;
      emitGroup(Block(b, part, width, length, op.getInverse(), groupSize));
    });
  }

private:
  ArrayRef<Index> getOuterShape() const { return ArrayRef(batch).take_front(firstLaneDim); }
  ArrayRef<Index> getLaneShape() const { return ArrayRef(batch).drop_front(firstLaneDim); }
  Index countLanes() const { return product(getLaneShape()); }
  int64_t countPoints(Value tensor) const {
    return cast<ShapedType>(tensor.getType()).getDimSize(dim);
  }
  static bool isComplex(Value tensor) { return isa<ComplexType>(getElementTypeOrSelf(tensor)); }
  int64_t countParts(Value tensor) const { return countPoints(tensor) * (1 + isComplex(tensor)); }

  Indices at(const Index &line, const Index &point) const {
    Indices index = delinearize(outer, getOuterShape());
    index.append(delinearize(line, getLaneShape()));
    index[dim] = point;
    return index;
  }

  /// How many of the input's loads would be gathers, with vectors across lines and along them.
  std::pair<int64_t, int64_t> countGathers() {
    outer = b.indices.counter(product(getOuterShape()));
    Index line = b.indices.counter(countLanes()), point = b.indices.counter(countPoints(input));
    Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
    trace.read(input, at(line, point));
    auto count = [&](const Index &counter) {
      return llvm::count_if(trace.accesses, [&](const Trace::Access &access) {
        return std::abs(access.place.offset.getStride(counter).value_or(2)) > 1;
      });
    };
    return {count(line), count(point)};
  }

  /// Lanes take neighbours in memory, unless it is the points of a line that are neighbours.
  void chooseLanes() {
    writesAcross = product(ArrayRef(batch).drop_front(dim)) != 1;
    if (!writesAcross)
      return;
    firstLaneDim = dim + 1;
    auto [across, along] = countGathers();
    if (across > 0 && estimate(batch.back()) >= width) {
      firstLaneDim = batch.size() - 1;
      std::tie(across, along) = countGathers();
    }
    readsAcross = across <= along;
  }

  /// Across lines, a block uses one cache line of each page. Once the pages outnumber the TLB's
  /// entries, neighbouring blocks are better moved together.
  void chooseGroupSize() {
    constexpr int64_t kLargeBytes = 4 << 20, kMaxGroupBytes = 512 << 10, kMaxBlocks = 8;
    int64_t pointBytes = 2 * getBytes(part);
    if (!writesAcross || estimate(countLanes()) * length * pointBytes < kLargeBytes)
      return;
    groupSize = std::min(kMaxBlocks, kMaxGroupBytes / (length * width * pointBytes));
  }

  void emitGroup(const Block &group) {
    if (readsAcross)
      readAcross(group);
    Index count = groupSize == 1 ? 1 : min(groupSize, ceilDiv(countLanes(), width) - first);
    b.loop(0, count, [&](const Index &member) {
      number = first + member;
      emitBlock(group[member]);
    });
    if (writesAcross)
      writeAcross(group);
  }

  void emitBlock(const Block &block) {
    if (!readsAcross)
      readAlong(block);
    if (op.isReal() && op.getInverse())
      isPaired ? block.convertRealSpectrum() : mirrorSpectrum(block);
    block.transform();
    if (isPaired && !op.getInverse())
      block.convertRealSpectrum();
    if (!writesAcross)
      writeAlong(block);
  }

  void mirrorSpectrum(const Block &block) {
    block.store(1, emitZero(b, part, width));
    b.loop(1, countPoints(input),
           [&](const Index &k) { block.set(length - k, conj(block.get(k))); });
  }

  Expr loadResult(const Block &block, const Index &point, const Index &whichPart) {
    Expr value(b, block.load(block.findResult(point) * 2 + whichPart));
    return op.getInverse() ? value * (1.0 / length) : value;
  }

  Value narrow(Value vector, int64_t lanes) {
    return lanes == width ? vector : b.pickLanes(vector, llvm::to_vector(llvm::seq(lanes)));
  }

  /// Runs `body` on each point of each block, with the block's lines as one vector. That of the
  /// last block may be narrower.
  void forPoints(const Block &group,
                 function_ref<void(const Block &, const Index &, ArrayRef<Index>)> body) {
    int64_t count = *countLanes().getConstant(), whole = count / width, rest = count % width;
    b.when({whole - 1 - first}, [&] {
      Index members = whole % groupSize == 0 ? groupSize : min(groupSize, whole - first);
      b.loop(0, length, [&](const Index &point) {
        b.loop(0, members, [&](const Index &member) {
          Index lines = b.assume(first + member, {0, whole - 1}) * width + b.indices.lanes(width);
          body(group[member], point, at(lines, point));
        });
      });
    });
    if (rest > 0)
      b.when({first + groupSize - 1 - whole}, [&] {
        b.loop(0, length, [&](const Index &point) {
          body(group[whole % groupSize], point, at(whole * width + b.indices.lanes(rest), point));
        });
      });
  }

  void readAcross(const Block &group) {
    forPoints(group, [&](const Block &block, const Index &j, ArrayRef<Index> index) {
      Complex z = Complex::unpack(b, b.splat(b.evaluate(input, index), getWidth(index)));
      block.set(j, {{b, padWithZeros(b, z.re, width)}, {b, padWithZeros(b, z.im, width)}});
    });
  }

  void writeAcross(const Block &group) {
    forPoints(group, [&](const Block &block, const Index &k, ArrayRef<Index> index) {
      auto load = [&](int64_t which) {
        return Expr(b, narrow(loadResult(block, k, which), getWidth(index)));
      };
      output.store(b, Complex{load(0), load(1)}.pack(), index);
    });
  }

  /// The line of a lane. In the last block, the spare lanes repeat the last line.
  Index getLine(const Index &lane) const { return min(number * width + lane, countLanes() - 1); }

  /// A pointer to each lane's line of `tensor`, if their points are neighbours in a buffer.
  std::optional<Values> findLines(Value tensor) {
    Values lines;
    Index point = b.indices.counter(countPoints(tensor));
    for (int64_t lane = 0; lane < width; ++lane) {
      std::optional<Evaluator::Address> address = b.locate(tensor, at(getLine(lane), point));
      if (!address || (point != 0 && address->offset.getStride(point) != 1))
        return std::nullopt;
      lines.push_back(
          advance(b, address->pointer, address->offset - point, getElementTypeOrSelf(tensor)));
    }
    return lines;
  }

  /// Computes the lines of the input into scratch memory, and returns a pointer for each lane.
  Values computeLines() {
    Type element = getElementTypeOrSelf(input);
    int64_t pitch = spreadPitch(countParts(input), part);
    Value memory = b.scratch(width * pitch * getBytes(part));
    Index count = min(width, countLanes() - number * width);
    b.loop(0, count, [&](const Index &lane) {
      Value row = advance(b, memory, lane * pitch, part);
      Index line = b.assume(number * width + lane, {0, (countLanes() - 1).getRange().max});
      forChunks(b, Span(countPoints(input)), width, [&](const Index &start, int64_t lanes) {
        Index points = start + b.indices.lanes(lanes);
        b.store(b.evaluate(input, at(line, points)), row, points, element);
      });
    });
    return llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
      return advance(b, memory, min(lane, count - 1) * pitch, part);
    });
  }

  /// Transposing lines of interleaved parts also splits the parts, and pairs real neighbours.
  void readAlong(const Block &block) {
    std::optional<Values> lines = findLines(input);
    if (!lines)
      lines = computeLines();
    forChunks(b, Span(countParts(input)), width, [&](const Index &start, int64_t count) {
      Values square = llvm::map_to_vector(*lines, [&](Value line) {
        return padWithZeros(b, b.load(line, start + b.indices.lanes(count), part), width);
      });
      transpose(b, square);
      for (int64_t row = 0; row < count; ++row) {
        if (isComplex(input) || isPaired)
          block.store(start + row, square[row]);
        else
          block.set(start + row, {{b, square[row]}, {b, emitZero(b, part, width)}});
      }
    });
  }

  void writeAlong(const Block &block) {
    Values lines = *findLines(output.tensor);
    int64_t perPoint = isComplex(output.tensor) || isPaired ? 2 : 1;
    forChunks(b, Span(countParts(output.tensor)), width, [&](const Index &start, int64_t count) {
      Values square(width, emitZero(b, part, width));
      for (int64_t row = 0; row < count; ++row)
        square[row] =
            loadResult(block, floorDiv(start + row, perPoint), mod(start + row, perPoint));
      transpose(b, square);
      for (auto [line, values] : llvm::zip_equal(lines, square))
        b.store(narrow(values, count), line, start + b.indices.lanes(count), part);
    });
  }

  Evaluator &b;
  const Stage::Output &output;
  DftOp op;
  Value input;
  int64_t dim;
  /// The shape without the transformed dimension. The lanes run through `firstLaneDim` and after.
  Indices batch;
  size_t firstLaneDim = 0;
  bool readsAcross = false, writesAcross = false;

  Type part;
  int64_t width;
  /// Real lines of even length are transformed as half as many complex points.
  bool isPaired;
  int64_t length;

  /// The blocks that are read and written together.
  int64_t groupSize = 1;

  /// The position in the dimensions before the lanes', and the numbers along the lanes' of the
  /// current group's first block and of the current block.
  Index outer, first, number;
};

} // namespace
} // namespace tenon::fourier

void tenon::emitFourierStage(Evaluator &b, const Stage &stage) {
  fourier::Transform(b, stage).emit();
}
