// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"
// (2011), as element ops. Counters, outputs and states are laid out so that the bits are XLA's.
#include "Core/Ops/LoopBuilder.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/RuntimeCall.h"
#include "Phases/Simplify/Expand/Bitcast.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"

#include <numbers>

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_EXPANDRANDOMPASS
#define GEN_PASS_DEF_EXPANDRNGPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {

/// Random words, and the number of counter values that they used.
struct Draw {
  Value bits;
  int64_t blocks;
};

/// Keys and counters are `tensor<ui64>`.
class Generator : public LoopBuilder {
public:
  using LoopBuilder::LoopBuilder;

  /// Words of 64 bits if `isWide`, or else of 32.
  Draw drawThreefry(Value key, Value counter, Ints sizes, bool isWide);
  Draw drawPhilox(Value key, Value low, Value high, Ints sizes, bool isWide);
  Value drawUniform(Value key, Value a, Value b, Ints sizes);
  Value drawNormal(Value key, Value mean, Value deviation, Ints sizes);

  Type getWord(unsigned width) { return builder.getIntegerType(width, /*isSigned=*/false); }
  Value mix(Value key, Value value) { return joinWords(threefry(key, value)); }

private:
  using Pair = std::array<Value, 2>;

  Pair splitWords(Value wide) {
    return {convert(wide, getWord(32)), convert(with<ShiftRightLogicalOp>(wide, 32), getWord(32))};
  }
  Value joinWords(Pair words) {
    return apply<OrOp>(convert(words[0], getWord(64)),
                       with<ShiftLeftOp>(convert(words[1], getWord(64)), 32));
  }
  Value stretch(Value scalar, Value like) { return broadcast(scalar, getExtents(like)); }
  Value real(Value like, double value) {
    return splat(builder.getFloatAttr(getElementType(like), value), getExtents(like));
  }
  Value countFrom(Value first, Ints sizes);
  Value interleave(ArrayRef<Value> words, int64_t dim, int64_t length);
  Pair threefry(Value key, Value counters);
  Value drawWords(Value key, Ints sizes) {
    return mix(key, countFrom(scalar(getWord(64), 0), sizes));
  }
  Value drawFractions(Value key, Ints sizes);
};

} // namespace

Value Generator::countFrom(Value first, Ints sizes) {
  Value steps = iota(getShape(llvm::product_of(sizes)), getWord(64), 0);
  return reshape(add(stretch(first, steps), steps), getShape(sizes));
}

/// Takes one element along `dim` from each of `words` in turn, up to `length` of them.
Value Generator::interleave(ArrayRef<Value> words, int64_t dim, int64_t length) {
  Dims merged(getSizes(words[0])), apart = merged;
  apart.insert(apart.begin() + dim + 1, 1);
  merged[dim] *= words.size();
  auto columns =
      llvm::map_to_vector(words, [&](Value word) { return reshape(word, getShape(apart)); });
  return sliceAlong(reshape(concatenate(columns, dim + 1), getShape(merged)), dim, 0, length);
}

/// Threefry-2x32 with 20 rounds.
Generator::Pair Generator::threefry(Value key, Value counters) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int64_t kParity = 0x1BD11BDA;
  auto [k0, k1] = splitWords(key);
  Value keys[] = {k0, k1, with<XorOp>(apply<XorOp>(k0, k1), kParity)};
  Pair x = splitWords(counters);
  auto inject = [&](int times) {
    x[0] = add(x[0], stretch(keys[times % 3], counters));
    x[1] = add(x[1], stretch(with<AddOp>(keys[(times + 1) % 3], times), counters));
  };
  inject(0);
  for (int round = 0; round < 20; ++round) {
    int bits = kRotations[round % 8];
    x[0] = add(x[0], x[1]);
    x[1] = apply<XorOp>(x[0], apply<OrOp>(with<ShiftLeftOp>(x[1], bits),
                                          with<ShiftRightLogicalOp>(x[1], 32 - bits)));
    if (round % 4 == 3)
      inject(round / 4 + 1);
  }
  return x;
}

Draw Generator::drawThreefry(Value key, Value counter, Ints sizes, bool isWide) {
  if (isWide)
    return {mix(key, countFrom(counter, sizes)), llvm::product_of(sizes)};
  // A block's two words are neighbours along the first even dimension, or else the longest.
  Dims halved = sizes.empty() ? Dims{1} : Dims(sizes);
  auto *paired = llvm::find_if(halved, [](int64_t size) { return size % 2 == 0; });
  if (paired == halved.end())
    paired = llvm::max_element(halved);
  int64_t length = std::exchange(*paired, (*paired + 1) / 2);
  Value bits =
      interleave(threefry(key, countFrom(counter, halved)), paired - halved.begin(), length);
  return {reshape(bits, getShape(sizes)), llvm::product_of(halved)};
}

/// Philox-4x32 with 10 rounds.
Draw Generator::drawPhilox(Value key, Value low, Value high, Ints sizes, bool isWide) {
  constexpr int64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57}, kSteps[] = {0x9E3779B9, 0xBB67AE85};
  int64_t count = llvm::product_of(sizes), blocks = llvm::divideCeilSigned(count, isWide ? 2 : 4);
  Value lows = countFrom(low, blocks);
  Value carries = convert(less(lows, stretch(low, lows)), getWord(64));
  Pair x[] = {splitWords(lows), splitWords(add(stretch(high, lows), carries))};
  Pair keys = splitWords(key);
  for (int round = 0; round < 10; ++round) {
    Pair products[2];
    for (int i : {0, 1})
      products[1 - i] = splitWords(with<MulOp>(convert(x[i][0], getWord(64)), kMultipliers[i]));
    for (int i : {0, 1}) {
      x[i] = {apply<XorOp>(apply<XorOp>(products[i][1], x[i][1]), stretch(keys[i], lows)),
              products[i][0]};
      keys[i] = with<AddOp>(keys[i], kSteps[i]);
    }
  }
  Values words = isWide ? Values{joinWords(x[0]), joinWords(x[1])}
                        : Values{x[0][0], x[0][1], x[1][0], x[1][1]};
  return {reshape(interleave(words, 0, count), getShape(sizes)), blocks};
}

static LogicalResult expandBitGenerator(RewriterBase &rewriter, RngBitGeneratorOp op) {
  Value state = op.getInitialState();
  bool isThreefry = op.getRngAlgorithm() == RngAlgorithm::THREE_FRY;
  int64_t length = getRank(state) == 1 ? getSizes(state)[0] : 0;
  if (!getElementType(state).isInteger(64) || (length != 2 && (length != 3 || isThreefry)))
    return refuse(op) << " expects a state of " << (isThreefry ? "2" : "2 or 3")
                      << " 64-bit integers, but found " << state.getType();
  Generator g(rewriter, op);
  Type element = getElementType(op.getOutput());
  unsigned width = element.getIntOrFloatBitWidth();
  auto words = llvm::map_to_vector(llvm::seq(length), [&](int64_t i) {
    return g.pickAlong(g.bitcast(state, g.getWord(64)), 0, i);
  });
  // In a short state the key is also the upper half of Philox's counter.
  Value key = words[0], low = words[1], high = words[length == 3 ? 2 : 0];
  ArrayRef<int64_t> sizes = getSizes(op.getOutput());
  Draw draw = isThreefry ? g.drawThreefry(key, low, sizes, width > 32)
                         : g.drawPhilox(key, low, high, sizes, width > 32);
  words[1] = g.with<AddOp>(low, draw.blocks);
  if (length == 3)
    words[2] = g.add(high, g.convert(g.less(words[1], low), g.getWord(64)));
  for (Value &word : words)
    word = g.appendUnitDim(word);
  rewriter.replaceOp(op, {g.bitcast(g.concatenate(words, 0), getElementType(state)),
                          fromBits(g, draw.bits, element)});
  return success();
}

//===------------------------------------------------------------------------------------------===//
// rng
//===------------------------------------------------------------------------------------------===//

/// Uniform f64 in [0, 1).
Value Generator::drawFractions(Value key, Ints sizes) {
  Value whole = convert(with<ShiftRightLogicalOp>(drawWords(key, sizes), 11), builder.getF64Type());
  return apply<MulOp>(whole, real(whole, 0x1p-53));
}

Value Generator::drawUniform(Value key, Value a, Value b, Ints sizes) {
  Type element = getElementType(a);
  auto widen = [&](Value bound, Type type) {
    return broadcast(convert(bound, type), getShape(sizes));
  };
  if (isa<IntegerType>(element)) {
    Type i64 = builder.getI64Type();
    Value first = widen(a, i64), count = bitcast(sub(widen(b, i64), first), getWord(64));
    return convert(add(first, bitcast(apply<RemOp>(drawWords(key, sizes), count), i64)), element);
  }
  // A weighted mean cannot overflow, as `b - a` can.
  Value weight = drawFractions(key, sizes);
  Type f64 = builder.getF64Type();
  Value drawn = convert(add(apply<MulOp>(sub(real(weight, 1), weight), widen(a, f64)),
                            apply<MulOp>(weight, widen(b, f64))),
                        element);
  // What rounds up to `b` goes to `a`, which otherwise gets only half its share.
  Value least = stretch(a, drawn);
  return select(both(atLeast(drawn, least), less(drawn, stretch(b, drawn))), drawn, least);
}

/// By Box and Muller's transform.
Value Generator::drawNormal(Value key, Value mean, Value deviation, Ints sizes) {
  Value u = drawFractions(key, sizes), v = drawFractions(apply<NotOp>(key), sizes);
  Value radius = apply<SqrtOp>(apply<MulOp>(real(u, -2), apply<LogOp>(sub(real(u, 1), u))));
  Value normal =
      apply<MulOp>(radius, apply<CosineOp>(apply<MulOp>(real(v, 2 * std::numbers::pi), v)));
  auto widen = [&](Value scalar) { return stretch(convert(scalar, builder.getF64Type()), u); };
  return convert(add(widen(mean), apply<MulOp>(widen(deviation), normal)), getElementType(mean));
}

/// The key is a number that the runtime gives each draw.
static LogicalResult expandRng(RewriterBase &rewriter, RngOp op) {
  if (!isStatic(op.getResult()))
    return refuse(op) << " is supported only with a static shape";
  Generator g(rewriter, op);
  Value key = callRuntime(rewriter, op.getLoc(), "'stablehlo.rng'", RuntimeKernel::CountDraw,
                          rewriter.getDictionaryAttr({}), {},
                          RankedTensorType::get({}, g.getWord(64)), /*hasEffects=*/true)
                  .getResult(0);
  ArrayRef<int64_t> sizes = getSizes(op.getResult());
  rewriter.replaceOp(op, op.getRngDistribution() == RngDistribution::NORMAL
                             ? g.drawNormal(key, op.getA(), op.getB(), sizes)
                             : g.drawUniform(key, op.getA(), op.getB(), sizes));
  return success();
}

template <typename Op>
static LogicalResult expandEach(Operation *root, LogicalResult (*expand)(RewriterBase &, Op)) {
  IRRewriter rewriter(root->getContext());
  return failure(
      root->walk([&](Op op) -> WalkResult { return expand(rewriter, op); }).wasInterrupted());
}

namespace {
struct ExpandRngPass : impl::ExpandRngPassBase<ExpandRngPass> {
  void runOnOperation() override {
    if (failed(expandEach(getOperation(), expandRng)))
      signalPassFailure();
  }
};

struct ExpandRandomPass : impl::ExpandRandomPassBase<ExpandRandomPass> {
  void runOnOperation() override {
    if (failed(expandEach(getOperation(), expandBitGenerator)))
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
