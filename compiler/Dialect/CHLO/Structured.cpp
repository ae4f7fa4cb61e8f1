#include "Dialect/StableHLO/Checker.h"
#include "tenon/Dialect/CHLO.h"

#define GET_OP_CLASSES
#include "tenon/Dialect/CHLO/Structured.cpp.inc"

using namespace mlir;
using namespace tenon::stablehlo;

namespace tenon::chlo {

void ChloDialect::registerStructuredOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/CHLO/Structured.cpp.inc"
      >();
}

Inferred ConstantLikeOp::infer(const Checker &check, Adaptor op) {
  Type element = op.getValue().getType();
  if (!isa<IntegerType, FloatType, ComplexType>(element) || isa<StringAttr>(op.getValue()))
    return check.expects("a number, but found ", op.getValue());
  return typeOf(op.getOperand()).clone(element);
}

Inferred TopKOp::infer(const Checker &check, Adaptor op) {
  Shape shape(shapeOf(op.getOperand()));
  int64_t k = op.getK();
  if (!check.some("dimension", shape.size()) || !check.atLeast("k", k, 0) ||
      !check.fits("k", k, shape.back()))
    return failure();
  shape.back() = k;
  return Inferred::Types{RankedTensorType::get(shape, elementOf(op.getOperand())),
                         RankedTensorType::get(shape, IntegerType::get(check.getContext(), 32))};
}

//===----------------------------------------------------------------------===//
// ragged_dot
//===----------------------------------------------------------------------===//

/// The dimensions of `lhs` that come before the ragged one in a product's loops. `group_sizes` may
/// hold a list for each of their indices.
static Shape getOuterDimensions(RaggedDotDimensionNumbersAttr numbers, int64_t rank) {
  int64_t ragged = numbers.getLhsRaggedDimensions().front();
  Shape order = join(numbers.getLhsBatchingDimensions(), numbers.getLhsContractingDimensions());
  if (!llvm::is_contained(order, ragged))
    order = join(numbers.getLhsBatchingDimensions(), complement(order, rank));
  order.erase(llvm::find(order, ragged), order.end());
  return order;
}

Inferred RaggedDotOp::infer(const Checker &check, Adaptor op) {
  RaggedDotDimensionNumbersAttr numbers = op.getRaggedDotDimensionNumbers();
  Dims lhs = shapeOf(op.getLhs()), rhs = shapeOf(op.getRhs()), sizes = shapeOf(op.getGroupSizes());
  Dims lhsBatch = numbers.getLhsBatchingDimensions(), rhsBatch = numbers.getRhsBatchingDimensions();
  Dims lhsContracting = numbers.getLhsContractingDimensions();
  Dims rhsContracting = numbers.getRhsContractingDimensions();
  Dims ragged = numbers.getLhsRaggedDimensions(), group = numbers.getRhsGroupDimensions();
  FailureOr<Shape> shape =
      inferProductShape(check, lhs, rhs, lhsBatch, rhsBatch, lhsContracting, rhsContracting);
  if (failed(shape) || !check.count("lhs_ragged_dimensions", ragged.size(), 1) ||
      !check.dimension("the ragged dimension", ragged[0], lhs.size()))
    return failure();
  if (ArrayAttr precisions = op.getPrecisionConfigAttr();
      precisions &&
      !check.that(precisions.size() <= 2, "at most 2 precisions, but found ", precisions.size()))
    return failure();

  bool isContracting = llvm::is_contained(lhsContracting, ragged[0]);
  bool isFree = !isContracting && !llvm::is_contained(lhsBatch, ragged[0]);
  Shape rhsUsed = join(join(rhsBatch, rhsContracting), group);
  if (!check.count("rhs_group_dimensions", group.size(), isFree ? 1 : 0) ||
      !check.dimensions("the batching, contracting and group dimensions of rhs", rhsUsed,
                        rhs.size()))
    return failure();
  Shape expected = sizes.size() == 1 ? Shape() : pick(lhs, getOuterDimensions(numbers, lhs.size()));
  expected.push_back(isFree ? rhs[group[0]] : ShapedType::kDynamic);
  if (!check.shape("group_sizes", sizes, expected))
    return failure();

  shape->truncate(lhs.size() - lhsContracting.size());
  shape->append(pick(rhs, complement(rhsUsed, rhs.size())));
  if (isContracting)
    shape->insert(shape->begin(), sizes.back());
  return RankedTensorType::get(*shape, elementOf(op.getLhs()));
}

//===----------------------------------------------------------------------===//
// scan
//===----------------------------------------------------------------------===//

LogicalResult ScanOp::verify() {
  Checker check(*this);
  int64_t axis = getDimension(), steps = getScanDimSize().value_or(ShapedType::kDynamic);
  auto appendSlices = [&](ValueRange tensors, SmallVectorImpl<Type> &slices) {
    return llvm::all_of(tensors, [&](Value tensor) {
      RankedTensorType type = typeOf(tensor);
      if (!check.dimension("dimension", axis, type.getRank()) ||
          !check.extent("the size of the scanned dimension", type.getDimSize(axis), steps))
        return false;
      steps = moreSpecific(steps, type.getDimSize(axis));
      slices.push_back(
          pickDimensions(type, complement(axis, type.getRank()), type.getElementType()));
      return true;
    });
  };
  SmallVector<Type> arguments, results;
  if (!check.some("input or output", getInputs().size() + getOutputs().size()) ||
      !appendSlices(getInputs(), arguments) || !appendSlices(getOutputs(), results))
    return failure();
  llvm::append_range(arguments, getInits().getTypes());
  llvm::append_range(results, getInits().getTypes());
  return success(check.types("the carries", getCarries().getTypes(), getInits().getTypes()) &&
                 check.signature("the body", getBody(), arguments, results));
}

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> inputs, inits;
  int64_t dimension = 0;
  FunctionType type;
  if (parser.parseOperandList(inputs, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("inits") || parser.parseOperandList(inits, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("dimension") || parser.parseEqual() || parser.parseInteger(dimension) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      failed(verifyInherentAttrs(state.name, state.attributes,
                                 [&] { return parser.emitError(start); })) ||
      parser.parseRegion(*state.addRegion()) || parser.parseColonType(type))
    return failure();
  int32_t inputCount = inputs.size(), carries = inits.size(), results = type.getNumResults();
  if (results < carries)
    return parser.emitError(start)
           << "expected a result for each of " << carries << " carries, but found " << results;
  Properties &properties = state.getOrAddProperties<Properties>();
  properties.dimension = parser.getBuilder().getI64IntegerAttr(dimension);
  properties.operandSegmentSizes = {inputCount, carries};
  properties.resultSegmentSizes = {results - carries, carries};
  state.addTypes(type.getResults());
  inputs.append(inits);
  return parser.resolveOperands(inputs, type.getInputs(), start, state.operands);
}

void ScanOp::print(OpAsmPrinter &printer) {
  printer << '(' << getInputs() << ") inits (" << getInits() << ") dimension=" << getDimension();
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(),
      {getDimensionAttrName(), getOperandSegmentSizeAttr(), getResultSegmentSizeAttr()});
  printer << ' ';
  printer.printRegion(getBody());
  printer << " : ";
  printer.printFunctionalType(*this);
}

} // namespace tenon::chlo
