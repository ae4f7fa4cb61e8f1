#include "Targets/Cpu/Contraction/Contraction.h"

#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"
#include "Targets/Cpu/Contraction/Convolution.h"
#include "Targets/Cpu/Contraction/Product.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon::contraction;

namespace tenon {

/// Shorter runs of the depth are better packed than read in place.
static constexpr int64_t kMinRun = 32;

// Why a product is left to the loop emitter.
static constexpr Reason kNoTiles{Reason::Tiles, "element-type",
                                 "tiles multiply only real floats and integers"};
static constexpr Reason kTinyProduct{Reason::Tiles, "tiny-product",
                                     "there is next to nothing to sum"};

/// Gives an axis among `axes` to each dimension of `operand` that is neither batched nor summed.
static Indices addFreeAxes(IndexContext &context, Axes &axes, Value operand,
                           ArrayRef<int64_t> batching, ArrayRef<int64_t> contracting,
                           Indices &index) {
  Indices free;
  for (auto [number, extent] : llvm::enumerate(context.shapeOf(operand)))
    if (!llvm::is_contained(llvm::concat<const int64_t>(batching, contracting), int64_t(number)))
      free.push_back(index[number] = axes.add(context, extent));
  return free;
}

/// Gives an axis among `axes` to a dimension of `operand`, or two if the dimension lies in memory
/// as separate runs, as merged attention heads do. Tiles can then read each run in place.
static Index addAxesOfRuns(Evaluator &b, Axes &axes, Value operand, int64_t dimension) {
  Indices shape = b.indices.shapeOf(operand), index = b.indices.counters(shape);
  int64_t extent = shape[dimension].getConstant().value_or(1), run = 1;
  Index offset = Operand::of(b, operand, index).offset;
  offset.walk([&](const Atom &atom) {
    int64_t divisor = atom.kind == Atom::Quotient && atom.operands[0] == index[dimension]
                          ? atom.operands[1].getConstant().value_or(1)
                          : 1;
    if (extent % divisor == 0)
      run = std::max(run, divisor);
  });
  auto isUnitStep = [&](Index::Term term) {
    return Index(term.atom) * term.factor == index[dimension];
  };
  if (run < kMinRun || llvm::none_of(offset.getTerms(), isUnitStep))
    return axes.add(b.indices, shape[dimension]);
  Index outer = axes.add(b.indices, extent / run);
  return outer * run + axes.add(b.indices, run);
}

/// Whether the general emitter's vectors of results do better than tiles.
static bool isTiny(const Product &p) {
  constexpr double kFewMultiplications = 16;
  double results = estimate(p.rows.size()) * estimate(p.columns.size());
  return p.depth.size() == 1 || results * estimate(p.depth.size()) <= kFewMultiplications;
}

static LogicalResult emitDot(Evaluator &b, const Stage &stage, stablehlo::DotGeneralOp op,
                             Type element) {
  auto numbers = op.getDotDimensionNumbers();
  Product p(b, stage, op.getResult(), element);
  Indices shape = b.indices.shapeOf(op.getLhs());
  Indices lhs(shape.size()), rhs(b.indices.shapeOf(op.getRhs()).size()), result;
  for (auto [left, right] :
       llvm::zip_equal(numbers.getLhsBatchingDimensions(), numbers.getRhsBatchingDimensions()))
    result.push_back(lhs[left] = rhs[right] = p.batch.add(b.indices, shape[left]));
  for (auto [left, right] : llvm::zip_equal(numbers.getLhsContractingDimensions(),
                                            numbers.getRhsContractingDimensions()))
    lhs[left] = rhs[right] = addAxesOfRuns(b, p.depth, op.getLhs(), left);
  result.append(addFreeAxes(b.indices, p.rows, op.getLhs(), numbers.getLhsBatchingDimensions(),
                            numbers.getLhsContractingDimensions(), lhs));
  result.append(addFreeAxes(b.indices, p.columns, op.getRhs(), numbers.getRhsBatchingDimensions(),
                            numbers.getRhsContractingDimensions(), rhs));
  p.lhs = Operand::of(b, op.getLhs(), lhs);
  p.rhs = Operand::of(b, op.getRhs(), rhs);
  if (isTiny(p) && !TileSizes::of(op)) {
    b.decline(kTinyProduct);
    return failure();
  }
  p.setResultIndex(result);
  emitProduct(p);
  return success();
}

static bool hasTiles(Operation *op) {
  Type factor = getElementTypeOrSelf(op->getOperand(0)), sum = getSumType(op);
  return factor.isIntOrFloat() && sum.isIntOrFloat() && !factor.isInteger(1) && !sum.isInteger(1) &&
         (factor.isInteger() || !sum.isInteger());
}

LogicalResult emitContraction(Evaluator &b, const Stage &stage, Operation *op) {
  Type element = getSumType(op);
  auto isEmpty = [&](Value tensor) { return b.indices.sizeOf(tensor) == 0; };
  if (!stage.optimize || llvm::any_of(op->getOperands(), isEmpty) || isEmpty(op->getResult(0)))
    return failure();
  if (!hasTiles(op)) {
    b.decline(kNoTiles);
    return failure();
  }
  if (auto dot = dyn_cast<stablehlo::DotGeneralOp>(op))
    return emitDot(b, stage, dot, element);
  return emitConvolution(b, stage, cast<stablehlo::ConvolutionOp>(op), element);
}

} // namespace tenon
