#include "Core/Linalg/Forms.h"
#include "Core/Linalg/Linalg.h"
#include "Core/Ops/Queries.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using namespace to_linalg;

using Form = std::function<Values(to_linalg::Builder &)>;

template <typename Result, typename Op>
static Form bind(Result (*build)(to_linalg::Builder &, Op), std::type_identity_t<Op> op) {
  return [=](to_linalg::Builder &b) { return Values{build(b, op)}; };
}

static bool pairsReals(Type from, Type to) {
  return isa<FloatType>(from) && to == ComplexType::get(from);
}

/// How to build `op`; null if there is no way.
static Form findForm(Operation *op) {
  if (canEmitElementOp(op))
    return bind(buildElementOp, op);
  if (movesData(op))
    return bind(buildMovement, op);
  return TypeSwitch<Operation *, Form>(op)
      .Case([](stablehlo::ConstantOp op) {
        bool isDense = isa<DenseElementsAttr, DenseResourceElementsAttr>(op.getValue());
        return isDense ? bind(buildConstant, op) : nullptr;
      })
      .Case([](tenon::ReshapeOp op) {
        Type from = getElementType(op.getInput()), to = getElementType(op);
        return pairsReals(from, to) || pairsReals(to, from) ? bind(buildReinterpretation, op)
                                                            : nullptr;
      })
      .Case([](IotaOp op) { return bind(buildIota, op); })
      .Case([](DynamicUpdateSliceOp op) { return bind(buildUpdateSlice, op); })
      .Case([](DftOp op) { return bind(buildDft, op); })
      .Case([](ReduceOp op) { return bind(buildReduce, op); })
      .Case([](ReduceWindowOp op) { return bind(buildReduceWindow, op); })
      .Case([](DotGeneralOp op) { return bind(buildDot, op); })
      .Case([](ConvolutionOp op) { return bind(buildConvolution, op); })
      .Case([](ScatterOp op) { return bind(buildScatter, op); })
      .Case([](SelectAndScatterOp op) { return bind(buildSelectAndScatter, op); })
      .Case([](tenon::ScanOp op) { return bind(buildScan, op); })
      .Case([](SortOp op) { return bind(buildSort, op); })
      .Default([](Operation *) { return nullptr; });
}

static bool isPlainTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && !tensor.getEncoding() &&
         isa<IntegerType, FloatType, ComplexType>(tensor.getElementType());
}

static bool asksForAccuracy(Operation *op) {
  if (auto dot = dyn_cast<DotGeneralOp>(op))
    return dot.getAlgorithm() || !dot.getExtOperands().empty();
  auto accuracy = dyn_cast_if_present<ResultAccuracyAttr>(
      op->getInherentAttr("result_accuracy").value_or(nullptr));
  if (!accuracy)
    return false;
  // The highest accuracy of a function is that of computing it in f64.
  auto real = dyn_cast<FloatType>(getElementType(op->getResult(0)));
  ResultAccuracyMode mode = accuracy.getMode().getValue();
  return mode == ResultAccuracyMode::TOLERANCE ||
         (mode == ResultAccuracyMode::HIGHEST && real && !real.isF64() && !isa<SqrtOp>(op));
}

static bool canApply(Region &region) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(region, captured);
  return captured.empty() && isScalarRegion(region) &&
         llvm::all_of(region.front().without_terminator(), [](Operation &op) {
           DenseElementsAttr constant;
           return matchPattern(&op, m_Constant(&constant)) ||
                  (canEmitElementOp(&op) && !asksForAccuracy(&op));
         });
}

/// Whether `op` leaves something implicit that only simplifying spells out.
static bool needsSimplifying(Operation *op) {
  if (auto sort = dyn_cast<SortOp>(op))
    return sort.getDimension() < 0;
  return isa<ScatterOp, SelectAndScatterOp>(op) &&
         llvm::any_of(op->getResults(), [&](OpResult result) {
           return result.getType() != op->getOperand(result.getResultNumber()).getType();
         });
}

/// Whether `op` is one of the two that may hold nothing after simplifying.
static bool makesEmptyTensor(Operation *op) {
  return isa<stablehlo::ConstantOp, stablehlo::ReshapeOp>(op) &&
         isEmptyTensor(op->getResult(0).getType());
}

std::string findLinalgObstacle(Operation *op) {
  if (!findForm(op))
    return "has no form in linalg";
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    if (!isPlainTensor(value.getType()))
      return llvm::formatv("has no form in linalg on {0}; expected a static tensor of numbers",
                           value.getType());
    if (isEmptyTensor(value.getType()) && !makesEmptyTensor(op))
      return llvm::formatv("has no form in linalg on the empty {0}", value.getType());
  }
  if (!llvm::all_of(op->getRegions(), canApply))
    return "has a form in linalg only if its region holds just element ops and their constants";
  if (asksForAccuracy(op))
    return "asks for an algorithm or accuracy, which linalg cannot promise";
  if (needsSimplifying(op))
    return "has no form in linalg with a negative dimension or a region of wider types";
  return {};
}

static Value castBits(to_linalg::Builder &b, Value tensor, Type type) {
  return tensor.getType() == type ? tensor : BitcastConvertOp::create(b, type, tensor);
}

FailureOr<SmallVector<Operation *>> convertToLinalg(RewriterBase &rewriter, Operation *op) {
  if (!findLinalgObstacle(op).empty())
    return failure();
  loadDialects(*op->getContext());
  Operation *previous = op->getPrevNode();
  to_linalg::Builder b(op->getLoc(), rewriter);
  b.setInsertionPoint(op);
  for (Value operand : op->getOperands())
    if (!b.operands.contains(operand))
      b.operands.map(operand, castBits(b, operand, getSignlessType(operand.getType())));

  Value first = op->getResult(0);
  Values results = makesEmptyTensor(op) ? Values{b.empty(getSizes(first), getElementType(first))}
                                        : findForm(op)(b);
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    result = castBits(b, result, type);

  SmallVector<Operation *> made;
  for (Operation *at = previous ? previous->getNextNode() : &op->getBlock()->front(); at != op;
       at = at->getNextNode())
    if (at->getName().getDialectNamespace() == "linalg")
      made.push_back(at);
  rewriter.replaceOp(op, results);
  return made;
}

} // namespace tenon
