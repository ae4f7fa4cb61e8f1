// A program may state a product's arithmetic, or a function's error. Tenon meets the demand or
// refuses the op, and never falls back to something else.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Simplify/Expand/ScaledDot.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_MEETACCURACYPASS
#include "Phases/Simplify/Passes.h.inc"

//===------------------------------------------------------------------------------------------===//
// A product's algorithm
//===------------------------------------------------------------------------------------------===//

/// No tensor holds tf32, so those values are kept in f32.
static Value roundTo(TensorBuilder &b, Value value, Type precision) {
  if (!precision.isTF32())
    return b.convert(value, precision);
  Type f32 = Float32Type::get(value.getContext());
  if (!getElementType(value).isF64())
    value = b.convert(value, f32);
  return b.convert(b.reducePrecision(value, /*exponentBits=*/8, /*mantissaBits=*/10), f32);
}

/// Numbers of type `precision` whose sum is ever closer to `value`.
static SmallVector<Value> splitComponents(TensorBuilder &b, Value value, Type precision,
                                          size_t count) {
  SmallVector<Value> components{roundTo(b, value, precision)};
  Type f32 = Float32Type::get(value.getContext());
  while (components.size() < count) {
    value = b.apply<SubtractOp>(b.convert(value, f32), b.convert(components.back(), f32));
    components.push_back(roundTo(b, value, precision));
  }
  return components;
}

static LogicalResult followAlgorithm(RewriterBase &rewriter, DotGeneralOp op) {
  DotAlgorithmAttr algorithm = op.getAlgorithmAttr();
  Type sumType = algorithm.getAccumulationType(), element = getElementType(op.getResult());
  TensorBuilder b(rewriter, op);
  auto isComplex = [](Value value) { return isa<ComplexType>(getElementType(value)); };
  if (llvm::any_of(op->getOperands(), isComplex) || isComplex(op.getResult())) {
    if (algorithm.getLhsPrecisionType() != sumType || !(sumType.isF32() || sumType.isF64()))
      return refuse(op) << " of complex numbers is not supported with the algorithm " << algorithm
                        << "; expected f32 or f64 throughout";
    sumType = ComplexType::get(sumType);
    Value sum = b.dot(b.convert(op.getLhs(), sumType), b.convert(op.getRhs(), sumType), DotDims(op),
                      sumType);
    rewriter.replaceOp(op, b.convert(sum, element));
    return success();
  }

  // Products of components, largest first, of which an algorithm takes 1, 3, 6 or 9.
  constexpr std::pair<int, int> kTerms[] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 2},
                                            {2, 0}, {1, 2}, {2, 1}, {2, 2}};
  auto terms = ArrayRef(kTerms).take_front(algorithm.getNumPrimitiveOperations());
  auto count = size_t(std::ceil(std::sqrt(terms.size())));
  auto lhs = splitComponents(b, op.getLhs(), algorithm.getLhsPrecisionType(), count);
  auto rhs = splitComponents(b, op.getRhs(), algorithm.getRhsPrecisionType(), count);
  // Lesser components are subnormal long before their sum is, so they must not be flushed.
  Attribute highest = PrecisionAttr::get(op.getContext(), Precision::HIGHEST);
  ArrayAttr precisions = count > 1 ? rewriter.getArrayAttr({highest, highest}) : ArrayAttr();
  Value sum = b.dot(lhs[0], rhs[0], DotDims(op), sumType, precisions), rest;
  for (auto [i, j] : llvm::reverse(terms.drop_front())) {
    Value term = b.dot(lhs[i], rhs[j], DotDims(op), sumType, precisions);
    rest = rest ? b.apply<AddOp>(rest, term) : term;
  }
  // The lesser components of an infinity are NaN, and the first product has the answer already.
  if (rest)
    sum = b.apply<SelectOp>(b.applyAs<IsFiniteOp>(rewriter.getI1Type(), rest),
                            b.apply<AddOp>(sum, rest), sum);
  rewriter.replaceOp(op, b.convert(sum, element));
  return success();
}

//===------------------------------------------------------------------------------------------===//
// A function's result accuracy
//===------------------------------------------------------------------------------------------===//

/// What docs/reference/numerics.md promises of real functions, and one rounding from f64.
constexpr int64_t kUsualUlps = 3, kRoundedUlps = 1;

/// An error is allowed if any one of the three bounds allows it.
static bool allows(ResultAccuracyAttr accuracy, Operation *op, FloatType type, int64_t ulps) {
  double relative = std::ldexp(double(ulps), 1 - int(type.getFPMantissaWidth()));
  bool isAtMostOne = isa<SineOp, CosineOp, TanhOp, LogisticOp>(op) &&
                     isa<FloatType>(getElementType(op->getResult(0)));
  return accuracy.getUlps() >= ulps || accuracy.getRtol().convertToDouble() >= relative ||
         (isAtMostOne && accuracy.getAtol().convertToDouble() >= relative);
}

static LogicalResult meetAccuracy(RewriterBase &rewriter, Operation *op,
                                  ResultAccuracyAttr accuracy) {
  ResultAccuracyMode mode = accuracy.getMode().getValue();
  Type element = getElementType(op->getResult(0));
  auto complex = dyn_cast<ComplexType>(element);
  auto real = dyn_cast<FloatType>(complex ? complex.getElementType() : element);
  if (mode == ResultAccuracyMode::DEFAULT || !real)
    return success();

  // Complex functions are computed in f64 as it is, and a square root is rounded correctly.
  bool isRounded = complex ? !real.isF64() : isa<SqrtOp>(op);
  bool canWiden = !complex && !real.isF64() && !isRounded;
  if (mode == ResultAccuracyMode::TOLERANCE) {
    if (complex && real.isF64())
      return refuse(op) << " has no error bound on " << element
                        << "; ask for the accuracy mode DEFAULT or HIGHEST";
    if (allows(accuracy, op, real, kUsualUlps))
      return success();
    int64_t best = isRounded || canWiden ? kRoundedUlps : kUsualUlps;
    if (!allows(accuracy, op, real, best))
      return refuse(op) << " cannot promise " << accuracy << " on " << element << "; allow " << best
                        << " ULP, or ask for the accuracy mode HIGHEST";
  }
  if (canWiden) {
    TensorBuilder b(rewriter, op);
    Value operand = b.convert(op->getOperand(0), rewriter.getF64Type());
    Operation *wide =
        rewriter.create(op->getLoc(), op->getName().getIdentifier(), operand, operand.getType());
    rewriter.replaceOp(op, b.convert(wide->getResult(0), element));
  }
  return success();
}

namespace {
struct MeetAccuracyPass : impl::MeetAccuracyPassBase<MeetAccuracyPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // An algorithm applies to the factors once they are scaled.
    auto expand = [&](DotGeneralOp op) -> WalkResult {
      return op.getExtOperands().empty() ? success() : expandScaledDot(rewriter, op);
    };
    if (getOperation().walk(expand).wasInterrupted())
      return signalPassFailure();
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      if (auto dot = dyn_cast<DotGeneralOp>(op); dot && dot.getAlgorithmAttr())
        return followAlgorithm(rewriter, dot);
      auto accuracy = dyn_cast_if_present<ResultAccuracyAttr>(
          op->getInherentAttr("result_accuracy").value_or(nullptr));
      return accuracy ? meetAccuracy(rewriter, op, accuracy) : success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
