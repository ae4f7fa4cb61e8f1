// Only real products have register tiles, so a complex one becomes a real one. One operand is
// *kept*: it is read where it lies, as reals with one more dimension, of 2. The other is copied.
//
// If that pair is summed over, the copy has a 2x2 matrix for each element. Otherwise the product
// has four sums for each result, which a second pass combines.
#include "Core/Canonical/Patterns.h"
#include "Core/Index/Index.h"
#include "Core/Ops/Builder.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Simplify/Optimize/Contractions.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

class ComplexProduct : TensorBuilder {
public:
  ComplexProduct(OpBuilder &builder, DotGeneralOp op)
      : TensorBuilder(builder, op), op(op), dims(op), operands{op.getLhs(), op.getRhs()},
        element(cast<ComplexType>(getElementType(op.getResult()))) {}

  double countFree(int side) const { return count(operands[side], getFree(side)); }
  double countDepth() const { return count(operands[0], dims.contracting[0]); }

  /// Takes the form that writes the fewest elements besides the result.
  Value multiplyReals() {
    double results = countFree(0) * countFree(1), depth = countDepth();
    auto costOfSummedPair = [&](int kept) {
      return 2 * countFree(1 - kept) * depth + (endsFree(kept) ? countFree(kept) * depth : 0) +
             (kept == 1 ? results : 0);
    };
    auto costOfFreePair = [&](int kept) {
      return !endsFree(kept) ? std::numeric_limits<double>::infinity()
                             : 2 * results + (endsFree(1 - kept) ? 0 : countFree(1 - kept) * depth);
    };
    int summed = costOfSummedPair(1) < costOfSummedPair(0);
    int free = costOfFreePair(1) < costOfFreePair(0);
    return costOfFreePair(free) < costOfSummedPair(summed) ? keepPairFree(free)
                                                           : sumOverPair(summed);
  }

private:
  static double count(Value tensor, ArrayRef<int64_t> among) {
    IndexContext context;
    return estimate(product(pick(context.shapeOf(tensor), among)));
  }

  Dims getFree(int side) const { return dims.getFree(side, getRank(operands[side])); }

  /// Whether the operand's neighbours in memory belong to different results.
  bool endsFree(int side) const {
    Dims wide = getWideDims(operands[side]);
    return llvm::is_contained(getFree(side), wide.back());
  }

  Value real(Value z) { return applyAs<RealOp>(element.getElementType(), z); }
  Value imag(Value z) { return applyAs<ImagOp>(element.getElementType(), z); }
  Value join(Value re, Value im) { return applyAs<ComplexOp>(element, {re, im}); }

  void viewAsPairs(int side) {
    Extents shape = getExtents(operands[side]);
    shape.append(getShape(2));
    operands[side] = tenon::ReshapeOp::create(
        builder, loc, getTensorType(shape, element.getElementType()), operands[side]);
  }

  /// Makes an operand of two tensors of its shape, side by side in a new dimension `dim`.
  void stack(int side, Value first, Value second, int64_t dim) {
    Extents shape = getExtents(first);
    shape.insert(shape.begin() + dim, getShape(1).front());
    operands[side] = concatenate({reshape(first, shape), reshape(second, shape)}, dim);
    for (int64_t &old : llvm::concat<int64_t>(dims.batch[side], dims.contracting[side]))
      old += old >= dim;
  }

  Value multiply() {
    return dot(operands[0], operands[1], dims, element.getElementType(),
               op.getPrecisionConfigAttr());
  }

  /// The dimension of the result that is the last of an operand's.
  int64_t getLastOfResult(int side) const {
    return dims.batch[0].size() + getFree(0).size() + (side == 1 ? getFree(1).size() : 0) - 1;
  }

  void moveDepthLast(int side) {
    Dims order = getOtherDims(getRank(operands[side]), dims.contracting[side]);
    order.append(dims.contracting[side]);
    operands[side] = transpose(operands[side], order);
    dims.batch[side] = getPositions(dims.batch[side], order);
    dims.contracting[side] = getPositions(dims.contracting[side], order);
  }

  Value sumOverPair(int kept) {
    if (endsFree(kept))
      moveDepthLast(kept);
    dims.contracting[kept].push_back(getRank(operands[kept]));
    viewAsPairs(kept);

    // Either way, the copy's last free dimension chooses the part of the result.
    int other = 1 - kept;
    Value z = operands[other], re = real(z), im = imag(z), minusIm = apply<NegOp>(im);
    int64_t summed = getRank(z) + 1;
    if (endsFree(other)) {
      summed = *llvm::max_element(dims.contracting[other]) + 1;
      stack(other, z, join(minusIm, re), summed);
    } else {
      Dims free = getFree(other);
      stack(other, join(re, minusIm), join(im, re), free.empty() ? 0 : free.back() + 1);
    }
    dims.contracting[other].push_back(summed);
    viewAsPairs(other);

    Value sums = multiply();
    if (other == 1)
      return tenon::ReshapeOp::create(builder, loc, op.getType(), sums);
    int64_t part = getLastOfResult(0);
    return join(pickAlong(sums, part, 0), pickAlong(sums, part, 1));
  }

  Value keepPairFree(int kept) {
    int other = 1 - kept;
    bool viewsBoth = endsFree(other);
    viewAsPairs(kept);
    if (viewsBoth) {
      viewAsPairs(other);
    } else {
      Dims free = getFree(other);
      stack(other, real(operands[other]), imag(operands[other]),
            free.empty() ? 0 : free.back() + 1);
    }
    Value sums = multiply();
    auto get = [&](int64_t left, int64_t right) {
      return pickAlong(pickAlong(sums, getLastOfResult(1), right), getLastOfResult(0), left);
    };
    Value reRe = get(0, 0), reIm = get(0, 1), imRe = get(1, 0), imIm = get(1, 1);
    Value re = apply<SubtractOp>(reRe, imIm);
    return join(re, apply<AddOp>(reIm, imRe));
  }

  DotGeneralOp op;
  DotDims dims;
  std::array<Value, 2> operands;
  ComplexType element;
};

struct RewriteComplexProduct : OpRewritePattern<DotGeneralOp> {
  // The other patterns go first, since they cannot see through a view as pairs.
  RewriteComplexProduct(MLIRContext *context, const Tuning &tuning)
      : OpRewritePattern(context, /*benefit=*/0), tuning(tuning) {}

  LogicalResult matchAndRewrite(DotGeneralOp op, PatternRewriter &rewriter) const override {
    Type element = getElementType(op.getResult());
    if (!isa<ComplexType>(element) || getElementType(op.getLhs()) != element)
      return failure();
    ComplexProduct product(rewriter, op);
    double rows = product.countFree(0), columns = product.countFree(1);
    double depth = product.countDepth(), many = tuning.memory.usesPerCopy;
    // A tiny matrix that is applied to a long array is element arithmetic.
    int longSides = (rows >= many) + (columns >= many) + (depth >= many);
    if (depth <= 1 || rows * columns == 1 || (longSides < 2 && depth < tuning.parts.minTerms))
      return rewriter.notifyMatchFailure(op, "the product is too small to repay a copy");
    return replace(rewriter, op, product.multiplyReals());
  }

  Tuning tuning;
};

} // namespace

void populateComplexProductPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add<RewriteComplexProduct>(patterns.getContext(), tuning);
}

} // namespace tenon
