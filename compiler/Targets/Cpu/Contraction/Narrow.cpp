// A task sums a stretch of one line into scratch memory, a tile of registers at a time, and then
// runs the rest of the stage on it. Tiles at the edge repeat pixels, so there is one kind of tile.
#include "Targets/Cpu/Contraction/Narrow.h"

#include "Codegen/Kernel/Sums.h"
#include "Targets/Cpu/Contraction/Tile.h"

#include "llvm/ADT/bit.h"

using namespace mlir;

namespace tenon::contraction {
namespace {

/// Each pixel of a tile, or each vector of pixels, may need an address register.
constexpr int64_t kMaxMembers = 8;
/// The pixels of a task's stretch: at most so many, and fewer if they make more than so many terms.
constexpr int64_t kMaxStretch = 512, kStretchTerms = 1 << 18;

// The model of one pixel, in cycles.
constexpr double kMultiply = 0.5;
/// The least for a step that loads one element, a vector, and one that lies across two lines.
constexpr double kScalarStep = 0.55, kVectorStep = 0.75, kUnalignedStep = 1;
/// For a vector of an odd width, for summing lanes, and to move or to transpose one element.
constexpr double kOddLoad = 1, kSumLanes = 1.4, kMove = 1.2, kTranspose = 0.5;

class NarrowEmitter {
public:
  NarrowEmitter(Product product, const Axes &lines, NarrowForm form)
      : b(product.b), p(std::move(product)), form(form), length(p.rows.size()), lines(lines.size()),
        outputs(*p.columns.size().getConstant()), depth(*p.depth.size().getConstant()) {
    p.depth.sortBy(p.lhs.offset);
    std::optional<Axes::Run> even = p.depth.findRun(b.indices, p.lhs.offset);
    run =
        even && (form != NarrowForm::Depth || even->stride == 1) ? *even->extent.getConstant() : 1;
    if (form == NarrowForm::Depth)
      packFilter();
    p.batch.append(lines);
    chooseTile();
  }

  void emit() {
    Indices items = {p.batch.size(), ceilDiv(length, stretch)};
    double pixels = std::min<double>(stretch, estimate(length));
    double cycles = pixels * outputs * (depth + p.epilogue.cost) / p.width + pixels;
    forItems(b, product(items), cycles, [&](const Index &item) {
      Indices place = delinearize(item, items);
      line = place[0];
      Span own(length, stretch, place[1]);
      sums = b.scratch(outputs * (stretch + p.width) * getBytes(p.element));
      b.loop(0, ceilDiv(own.count, members * lanes),
             [&](const Index &tile) { emitTile(own.begin, own.begin + tile * (members * lanes)); });
      finish(own);
    });
  }

private:
  void chooseTile() {
    int64_t known = length.getConstant().value_or(kMaxStretch);
    lanes = form == NarrowForm::Line ? std::min(p.width, known) : 1;
    int64_t sumsEach = form == NarrowForm::Outputs ? 1 : outputs;
    int64_t most = std::clamp<int64_t>(b.target.vectorRegisters * 3 / 4 / sumsEach, 1, kMaxMembers);
    // A line of run-time length may be short.
    if (!length.getConstant() && form == NarrowForm::Line)
      most = std::min(most, kMaxMembers / 2);
    members = evenBlocks(llvm::divideCeilSigned(known, lanes), 1, most).front();
    int64_t limit = std::min(kMaxStretch, kStretchTerms / depth);
    stretch = evenBlocks(known, members * lanes, limit).front();
  }

  /// As [member of the batch][run][output][step], with each run filled up to whole vectors.
  Index locateWeight(const Index &member, const Index &segment, const Index &output,
                     const Index &step) const {
    return linearize({member, segment, output, step},
                     {0, depth / run, outputs, int64_t(llvm::alignTo(run, p.width))});
  }

  void packFilter() {
    weights = b.scratch(locateWeight(p.batch.size(), 0, 0, 0) * getBytes(p.element));
    Indices items = {p.batch.size(), depth / run, outputs};
    forItems(b, product(items), 2.0 * run + 10, [&](const Index &item) {
      Indices at = delinearize(item, items);
      auto store = [&](Value value, const Index &step) {
        b.store(value, weights, locateWeight(at[0], at[1], at[2], step), p.element);
      };
      if (run % p.width != 0)
        store(emitZero(b, p.element, 1), run - run % p.width + b.indices.lanes(p.width));
      b.loop(0, run, [&](const Index &step) {
        store(p.read(p.rhs, {at[0], 0, at[2], at[1] * run + step}), step);
      });
    });
  }

  /// Where the sum for a pixel lies, counting from the start of the stretch. The last vector of a
  /// line may begin before that.
  Index locateSum(const Index &pixel, const Index &output) const {
    return form == NarrowForm::Line ? output * (stretch + p.width) + p.width + pixel
                                    : pixel * outputs + output;
  }

  /// The first pixel of a member of the tile that starts at `first`.
  Index locateMember(const Index &first, int64_t member) const {
    Index last = length.getConstant() ? length - lanes : floorDiv(length - 1, lanes) * lanes;
    return min(first + member * lanes, last);
  }

  /// Adds the terms of `count` steps in depth to `totals`, which are as [member][output].
  void addTerms(ArrayRef<Index> pixels, const Index &segment, const Index &step, int64_t count,
                MutableArrayRef<Value> totals) {
    Index position = segment * run + step;
    auto readInput = [&](size_t member) {
      Value input = p.read(p.lhs, {line, pixels[member] + b.indices.lanes(lanes), 0,
                                   position + b.indices.lanes(count)});
      return form == NarrowForm::Depth ? padWithZeros(b, b.splat(input, count), p.width) : input;
    };
    auto readWeight = [&](int64_t output) {
      if (form == NarrowForm::Depth)
        return b.load(
            weights,
            locateWeight(floorDiv(line, lines), segment, output, step + b.indices.lanes(p.width)),
            p.element);
      Index column = form == NarrowForm::Line ? output : b.indices.lanes(outputs);
      return p.read(p.rhs, {line, 0, column, position});
    };
    // The shorter side is held in registers while the longer passes through one.
    int64_t across = totals.size() / members;
    Values inputs(members), factors(across);
    for (int64_t i = 0; i < members * across; ++i) {
      int64_t member = across <= members ? i / across : i % members;
      int64_t output = across <= members ? i % across : i / members;
      if (!inputs[member])
        inputs[member] = readInput(member);
      if (!factors[output])
        factors[output] = readWeight(output);
      Value &total = totals[member * across + output];
      total = emitMultiplyAdd(b, inputs[member], factors[output], total);
    }
  }

  Values sumTile(ArrayRef<Index> pixels) {
    int64_t stride = form == NarrowForm::Depth ? p.width : 1;
    int64_t width = form == NarrowForm::Outputs ? outputs : stride * lanes;
    Values zeros(members * (form == NarrowForm::Outputs ? 1 : outputs),
                 emitZero(b, p.element, width));
    int64_t steps = llvm::divideCeilSigned(run, stride), terms = depth / run * steps;
    Type blocked = p.element.isInteger() || terms <= kMaxRun ? nullptr : p.element;
    Totals totals(b, SmallVector<Type>(zeros.size(), blocked), terms);
    auto addRun = [&](const Index &segment, ValueRange before) {
      auto add = [&](const Index &step, int64_t count, ValueRange carried) {
        Values next(carried);
        addTerms(pixels, segment, step, count, MutableArrayRef(next).take_front(zeros.size()));
        return next;
      };
      Values after = totals.loop(0, run / stride, 1, steps, before,
                                 [&](const Index &step, ValueRange carried) {
                                   return add(step * stride, stride, carried);
                                 });
      return run % stride == 0 ? after : add(run - run % stride, run % stride, after);
    };
    return totals.finish(totals.loop(0, depth / run, steps, terms, totals.start(zeros), addRun));
  }

  void emitTile(const Index &begin, const Index &first) {
    Indices pixels;
    for (int64_t member = 0; member < members; ++member)
      pixels.push_back(locateMember(first, member));
    Values totals = sumTile(pixels);
    auto store = [&](Value value, const Index &offset) {
      b.store(value, sums, offset + b.indices.lanes(getWidth(value)), p.element);
    };
    for (size_t i = 0; i < totals.size(); i += form == NarrowForm::Depth ? p.width : 1)
      if (form == NarrowForm::Depth)
        store(sumLanes(b, ArrayRef(totals).drop_front(i).take_front(p.width)),
              locateSum(first - begin, i));
      else if (form == NarrowForm::Line)
        store(totals[i], locateSum(pixels[i / outputs] - begin, i % outputs));
      else
        store(totals[i], locateSum(first - begin + i, 0));
  }

  void finish(const Span &own) {
    // Where the results of neighbouring pixels adjoin, a vector takes several pixels.
    Index place = linearize(p.resultIndex, b.indices.shapeOf(p.result));
    bool adjoins = p.rows.findStride(b.indices, place) == outputs;
    int64_t together = adjoins || outputs == 1 ? llvm::bit_floor(uint64_t(p.width / outputs)) : 1;
    forVectors(b, own, together, [&](const Index &start, int64_t count) {
      Indices at = delinearize(b.indices.lanes(count * outputs), {count, outputs});
      p.finish({line, own.begin + start + at[0], at[1], 0},
               b.load(sums, locateSum(start + at[0], at[1]), p.element));
    });
  }

  Evaluator &b;
  Product p;
  NarrowForm form;
  Index length, lines;
  int64_t outputs, depth;
  /// The stretch of the depth that steps evenly through lhs.
  int64_t run;
  /// A tile has so many members, each of so many pixels.
  int64_t members = 1, lanes = 1;
  int64_t stretch = 1;
  Value weights, sums;
  /// The current member of the batch, which includes the lines.
  Index line;
};

} // namespace

NarrowForm NarrowShape::chooseForm() const {
  double alongOutputs = depth * kScalarStep + 2 * kMove;
  double eachRun = std::ceil(double(run) / lanes) * std::max(outputs * kMultiply, kVectorStep) +
                   (run % lanes == 0 ? 0 : kOddLoad);
  double alongDepth = double(depth) / run * eachRun + outputs * kSumLanes +
                      2 * kMove * depth * outputs / pixels + kTranspose * transposedForDepth;
  // Strided pixels take several loads, and shuffles.
  double eachStep = std::max(outputs * kMultiply, kUnalignedStep * (2 * step - 1));
  double alongLine = depth * eachStep * std::ceil(length / lanes) / length +
                     (outputs == 1 ? 0 : outputs * kMove) + kTranspose * transposedForLine;
  if (alongLine < std::min(alongDepth, alongOutputs))
    return NarrowForm::Line;
  return alongDepth < alongOutputs ? NarrowForm::Depth : NarrowForm::Outputs;
}

void emitNarrow(Product product, const Axes &lines, NarrowForm form) {
  product.b.note("narrow-convolution");
  product.b.noteWidth(product.width);
  NarrowEmitter(std::move(product), lines, form).emit();
}

} // namespace tenon::contraction
