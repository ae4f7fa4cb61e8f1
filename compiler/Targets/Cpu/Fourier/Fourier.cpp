// The kernel of a tenon.dft: each task brings a block of lines into scratch memory, computing them
// on the way, transforms them there and writes them out.
#include "Targets/Cpu/Fourier/Fourier.h"

#include "Codegen/Kernel/Memory.h"
#include "Core/Index/Trace.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Fourier/Block.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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
    double cycles =
        groupSize * length * (6 + Plan(b.target, {part, width}, length).estimateCyclesPerPoint());
    forItems(b, product(getOuterShape()) * groups, cycles, [&](const Index &item) {
      outer = getOuterShape().empty() ? 0 : floorDiv(item, groups);
      first = b.assume(item - outer * groups, {0, (groups - 1).getRange().max}) * groupSize;
      emitGroup(Block(b, {part, width}, length, op.getInverse(), groupSize));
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
    if (op.isReal() && !op.getInverse())
      isPaired ? block.convertRealSpectrum() : makeFirstReal(block);
    if (!writesAcross)
      writeAlong(block);
  }

  void makeFirstReal(const Block &block) { block.store(1, emitZero(b, part, width)); }

  void mirrorSpectrum(const Block &block) {
    makeFirstReal(block);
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

  /// A table with the address of each lane's `offset`.
  Value listLines(Value pointer, const Index &offset, Type element) {
    Value lines = b.scratch(width * sizeof(int64_t)), offsets = b.splat(b.emit(offset), width);
    Value addresses = LLVM::GEPOp::create(b, getVectorType(pointer.getType(), width),
                                          getStorageType(element), pointer, ValueRange(offsets));
    LLVM::StoreOp::create(b, addresses, lines, sizeof(int64_t));
    return lines;
  }

  /// Whether the points of each line of `tensor` are neighbours in a buffer.
  bool hasWholeLines(Value tensor) {
    Index point = b.indices.counter(countPoints(tensor));
    std::optional<Evaluator::Address> address =
        b.locate(tensor, at(b.indices.counter(countLanes()), point));
    return address && (point == 0 || address->offset.getStride(point) == 1);
  }

  Value findLines(Value tensor) {
    Evaluator::Address address = *b.locate(tensor, at(getLine(b.indices.lanes(width)), 0));
    return listLines(address.pointer, address.offset, getElementTypeOrSelf(tensor));
  }

  /// Computes the lines of the input into scratch memory.
  Value computeLines() {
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
    return listLines(memory, min(b.indices.lanes(width), count - 1) * pitch, part);
  }

  void readAlong(const Block &block) {
    block.readLines(hasWholeLines(input) ? findLines(input) : computeLines(), countParts(input),
                    isComplex(input) || isPaired);
  }

  void writeAlong(const Block &block) {
    block.writeLines(findLines(output.tensor), countParts(output.tensor),
                     isComplex(output.tensor) || isPaired, op.getInverse() ? 1.0 / length : 1);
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
