#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Factors.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerContractionOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Contraction.cpp.inc"
      >();
}

FailureOr<Shape> inferProductShape(const Checker &check, Dims lhs, Dims rhs, Dims lhsBatch,
                                   Dims rhsBatch, Dims lhsContracting, Dims rhsContracting) {
  Shape lhsPaired = join(lhsBatch, lhsContracting), rhsPaired = join(rhsBatch, rhsContracting);
  if (!check.count("batching dimensions of rhs", rhsBatch.size(), lhsBatch.size()) ||
      !check.count("contracting dimensions of rhs", rhsContracting.size(), lhsContracting.size()) ||
      !check.dimensions("the batching and contracting dimensions of lhs", lhsPaired, lhs.size()) ||
      !check.dimensions("the batching and contracting dimensions of rhs", rhsPaired, rhs.size()) ||
      !check.shape("the batching dimensions of rhs", pick(rhs, rhsBatch), pick(lhs, lhsBatch)) ||
      !check.shape("the contracting dimensions of rhs", pick(rhs, rhsContracting),
                   pick(lhs, lhsContracting)))
    return failure();
  Shape shape;
  for (auto [l, r] : llvm::zip_equal(lhsBatch, rhsBatch))
    shape.push_back(moreSpecific(lhs[l], rhs[r]));
  shape.append(pick(lhs, complement(lhsPaired, lhs.size())));
  shape.append(pick(rhs, complement(rhsPaired, rhs.size())));
  return shape;
}

bool checkProductElements(const Checker &check, Operation *op, ArrayAttr precisions) {
  if (precisions &&
      !check.that(precisions.size() <= 2, "at most 2 precisions, but found ", precisions.size()))
    return false;
  Type lhs = elementOf(op->getOperand(0)), rhs = elementOf(op->getOperand(1));
  Type result = elementOf(op->getResult(0));
  auto isQuantized = llvm::IsaPred<quant::QuantizedType>;
  auto isPerAxis = llvm::IsaPred<quant::UniformQuantizedPerAxisType>;
  if (!isQuantized(lhs) && !isQuantized(rhs) && !isQuantized(result))
    return true;
  Type expressed = getExpressedType(lhs);
  return check.that(isQuantized(rhs) && isQuantized(lhs) == isQuantized(result),
                    "rhs alone or all tensors to be quantized, but found ", lhs, ", ", rhs, " and ",
                    result) &&
         check.element("what rhs expresses", getExpressedType(rhs), expressed) &&
         check.element("what the result expresses", getExpressedType(result), expressed) &&
         check.that(!isQuantized(lhs) || elementsMatch(lhs, rhs, Match::Baseline),
                    "lhs and rhs to have one storage type, but found ", lhs, " and ", rhs) &&
         check.that(isPerAxis(rhs) || !isPerAxis(result),
                    "a result quantized per tensor, like rhs, but found ", result);
}

//===----------------------------------------------------------------------===//
// dot_general
//===----------------------------------------------------------------------===//

Inferred DotGeneralOp::infer(const Checker &check, Adaptor op) {
  DotDimensionNumbersAttr numbers = op.getDotDimensionNumbers();
  FailureOr<std::array<Shape, 2>> factors = inferDenseShapes(check, op);
  if (failed(factors))
    return failure();
  FailureOr<Shape> shape =
      inferProductShape(check, (*factors)[0], (*factors)[1], numbers.getLhsBatchingDimensions(),
                        numbers.getRhsBatchingDimensions(), numbers.getLhsContractingDimensions(),
                        numbers.getRhsContractingDimensions());
  if (failed(shape))
    return failure();
  return RankedTensorType::get(*shape, elementOf(op.getLhs()));
}

/// Whether the algorithm is one of those that the specification lists.
static bool isKnown(DotAlgorithmAttr algorithm) {
  Type lhs = algorithm.getLhsPrecisionType(), sum = algorithm.getAccumulationType();
  int64_t products = algorithm.getNumPrimitiveOperations();
  if (algorithm.getLhsComponentCount() != 1 || algorithm.getRhsComponentCount() != 1)
    return false;
  if (lhs.isFloat(8) && algorithm.getRhsPrecisionType().isFloat(8))
    return sum.isF32() && products == 1;
  if (lhs != algorithm.getRhsPrecisionType() || algorithm.getAllowImpreciseAccumulation())
    return false;
  if (lhs == sum)
    return products == 1 && isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(lhs);
  int64_t most = lhs.isBF16() ? 9 : lhs.isTF32() ? 3 : lhs.isF16() ? 1 : 0;
  return sum.isF32() && products <= most && llvm::is_contained({1, 3, 6, 9}, products);
}

static bool checkAlgorithm(const Checker &check, DotAlgorithmAttr algorithm, ArrayAttr precisions) {
  auto isDefault = [](PrecisionAttr attr) { return attr.getValue() == Precision::DEFAULT; };
  return check.that(isKnown(algorithm), "a known algorithm, but found ", algorithm) &&
         check.that(!precisions || llvm::all_of(precisions.getAsRange<PrecisionAttr>(), isDefault),
                    "DEFAULT precision beside an algorithm, but found ", precisions);
}

static bool checkQuantizedWeights(const Checker &check, Type element, Dims contracting) {
  Shape zeroPoints;
  if (auto whole = dyn_cast<quant::UniformQuantizedType>(element))
    zeroPoints.push_back(whole.getZeroPoint());
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(element)) {
    llvm::append_range(zeroPoints, perAxis.getZeroPoints());
    if (!check.that(!llvm::is_contained(contracting, perAxis.getQuantizedDimension()),
                    "rhs not to be quantized along a contracting dimension, but found ", element))
      return false;
  }
  return check.that(llvm::count(zeroPoints, 0) == zeroPoints.size(),
                    "the zero points of rhs to be 0, but found ", element);
}

LogicalResult DotGeneralOp::verify() {
  Checker check(*this);
  ArrayAttr precisions = getPrecisionConfigAttr();
  return success(checkProductElements(check, *this, precisions) &&
                 checkQuantizedWeights(check, elementOf(getRhs()),
                                       getDotDimensionNumbers().getRhsContractingDimensions()) &&
                 (!getAlgorithmAttr() || checkAlgorithm(check, getAlgorithmAttr(), precisions)));
}

/// `[DEFAULT, HIGHEST]`
static ParseResult parsePrecisions(OpAsmParser &parser, ArrayAttr &precisions) {
  SmallVector<Attribute> list;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return success(list.emplace_back(PrecisionAttr::parse(parser, {})) != nullptr);
      }))
    return failure();
  precisions = parser.getBuilder().getArrayAttr(list);
  return success();
}

static void printPrecisions(OpAsmPrinter &printer, Operation *, ArrayAttr precisions) {
  printer << '[';
  llvm::interleaveComma(precisions.getAsRange<PrecisionAttr>(), printer,
                        [&](PrecisionAttr attr) { printer << stringifyEnum(attr.getValue()); });
  printer << ']';
}

/// `batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [...], algorithm = <...>`
static ParseResult parseDotOptions(OpAsmParser &parser, DotDimensionNumbersAttr &numbers,
                                   ArrayAttr &precisions, DotAlgorithmAttr &algorithm) {
  auto parsePair = [&](Shape &lhs, Shape &rhs) -> ParseResult {
    return failure(parser.parseEqual() || parseIntegers(parser, lhs) || parser.parseKeyword("x") ||
                   parseIntegers(parser, rhs));
  };
  Shape lhsBatch, rhsBatch, lhsContracting, rhsContracting;
  if (succeeded(parser.parseOptionalKeyword("batching_dims")) &&
      (parsePair(lhsBatch, rhsBatch) || parser.parseComma()))
    return failure();
  if (parser.parseKeyword("contracting_dims") || parsePair(lhsContracting, rhsContracting))
    return failure();
  numbers = DotDimensionNumbersAttr::get(parser.getContext(), lhsBatch, rhsBatch, lhsContracting,
                                         rhsContracting);
  if (failed(parser.parseOptionalComma()))
    return success();
  if (succeeded(parser.parseOptionalKeyword("precision"))) {
    if (parser.parseEqual() || parsePrecisions(parser, precisions))
      return failure();
    if (failed(parser.parseOptionalComma()))
      return success();
  }
  return failure(parser.parseKeyword("algorithm") || parser.parseEqual() ||
                 parser.parseCustomAttributeWithFallback(algorithm));
}

static void printDotOptions(OpAsmPrinter &printer, Operation *op, DotDimensionNumbersAttr numbers,
                            ArrayAttr precisions, DotAlgorithmAttr algorithm) {
  FieldPrinter fields(printer);
  auto printPair = [&](StringRef name, Dims lhs, Dims rhs) {
    fields.always(name, lhs);
    printIntegers(printer << " x ", rhs);
  };
  if (!numbers.getLhsBatchingDimensions().empty())
    printPair("batching_dims", numbers.getLhsBatchingDimensions(),
              numbers.getRhsBatchingDimensions());
  printPair("contracting_dims", numbers.getLhsContractingDimensions(),
            numbers.getRhsContractingDimensions());
  if (precisions) {
    fields.begin("precision");
    printPrecisions(printer, op, precisions);
  }
  if (algorithm)
    fields.begin("algorithm").printStrippedAttrOrType(algorithm);
}

//===----------------------------------------------------------------------===//
// dot, einsum
//===----------------------------------------------------------------------===//

Inferred DotOp::infer(const Checker &check, Adaptor op) {
  Dims lhs = shapeOf(op.getLhs()), rhs = shapeOf(op.getRhs());
  for (Dims shape : {lhs, rhs})
    if (shape.size() != 1 && shape.size() != 2)
      return check.expects("vectors or matrices, but found shape ", shape);
  int64_t last = lhs.size() - 1, first = 0;
  FailureOr<Shape> shape = inferProductShape(check, lhs, rhs, {}, {}, last, first);
  if (failed(shape))
    return failure();
  return RankedTensorType::get(*shape, elementOf(op.getLhs()));
}

LogicalResult DotOp::verify() {
  return success(checkProductElements(Checker(*this), *this, getPrecisionConfigAttr()));
}

static LogicalResult verifyEinsum(Operation *op, StringRef config) {
  Checker check(op);
  auto [inputs, output] = config.split("->");
  SmallVector<StringRef> terms(llvm::split(inputs, ','));
  auto isWord = [](StringRef term) { return llvm::all_of(term, llvm::isAlpha); };
  if (!config.contains("->") || terms.size() != op->getNumOperands() ||
      !llvm::all_of(terms, isWord))
    return check.expects("letters for each operand, then '->' and the result's, but found \"",
                         config, "\"");
  llvm::SmallDenseMap<char, int64_t> extents;
  for (auto [term, operand] : llvm::zip_equal(terms, op->getOperands())) {
    if (!check.count("letters in '" + term + "'", term.size(), rankOf(operand)))
      return failure();
    for (auto [letter, extent] : llvm::zip_equal(term, shapeOf(operand))) {
      int64_t &known = extents.try_emplace(letter, extent).first->second;
      if (!check.extent("the size of '" + Twine(letter) + "'", extent, known))
        return failure();
      known = moreSpecific(known, extent);
    }
  }
  Shape shape;
  for (char letter : output) {
    if (!inputs.contains(letter) || !llvm::isAlpha(letter) || output.count(letter) != 1)
      return check.expects("distinct letters of the operands after '->', but found '", output, "'");
    shape.push_back(extents[letter]);
  }
  return success(check.shape("the result", shapeOf(op->getResult(0)), shape));
}

LogicalResult EinsumOp::verify() { return verifyEinsum(*this, getEinsumConfig()); }

LogicalResult UnaryEinsumOp::verify() { return verifyEinsum(*this, getEinsumConfig()); }

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Contraction.cpp.inc"
