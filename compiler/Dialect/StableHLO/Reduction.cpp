#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerReductionOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Reduction.cpp.inc"
      >();
}

static Type getPredicateType(const Checker &check) {
  return scalarOf(IntegerType::get(check.getContext(), 1));
}

/// The shape that the inputs of a reduction share. Each has an initial value of its element type.
template <typename Adaptor>
static FailureOr<Shape> inferInputShape(const Checker &check, Adaptor op) {
  if (op.getOperands().size() % 2 != 0)
    return check.expects("as many initial values as inputs, but found ", op.getOperands().size(),
                         " operands");
  for (auto [input, init] : llvm::zip_equal(op.getInputs(), op.getInitValues()))
    if (!check.element("an initial value", init.getType(), input.getType()))
      return failure();
  return inferSameShape(check, "input", op.getInputs());
}

static bool isSubsequence(Dims part, Dims whole) {
  for (int64_t extent : whole)
    if (!part.empty() && mayBeEqual(part.front(), extent))
      part = part.drop_front();
  return part.empty();
}

/// One result like `model` for each accumulator. The specification has only scalar accumulators,
/// but producers may also write ones that span some of the `lanes`.
static Inferred inferReduction(const Checker &check, Region &body, ValueRange inits, Dims lanes,
                               RankedTensorType model) {
  for (Value init : inits)
    if (!isSubsequence(shapeOf(init), lanes))
      return check.expects("initial values of rank 0, but found ", init.getType());
  Inferred accumulators = inferAccumulators(check, "the body", body, inits.getTypes());
  if (!accumulators)
    return failure();
  return llvm::map_to_vector(
      *accumulators, [&](Type type) -> Type { return model.clone(getElementTypeOrSelf(type)); });
}

//===----------------------------------------------------------------------===//
// reduce
//===----------------------------------------------------------------------===//

Inferred ReduceOp::infer(const Checker &check, Adaptor op) {
  FailureOr<Shape> shape = inferInputShape(check, op);
  if (failed(shape) || !check.dimensions("dimensions", op.getDimensions(), shape->size()))
    return failure();
  RankedTensorType input = typeOf(op.getInputs().front());
  if (input.getShape() != Dims(*shape))
    input = RankedTensorType::get(*shape, input.getElementType());
  RankedTensorType kept =
      pickDimensions(input, complement(op.getDimensions(), shape->size()), input.getElementType());
  return inferReduction(check, op.getBody(), op.getInitValues(), kept.getShape(), kept);
}

/// Whether an op may follow `applies`.
static bool isCombiner(OperationName name) {
  return name.getDialectNamespace() == StablehloDialect::getDialectNamespace() &&
         name.hasTrait<OpTrait::IsCommutative>();
}

/// The body's only op, if `applies` and its name say all there is to say.
static Operation *matchCombiner(ReduceOp op) {
  Block &body = op.getBody().front();
  Operation *combiner = &body.front();
  Type scalar = scalarOf(op.getInputs().front().getType());
  bool isPlain = op.getInputs().size() == 1 && llvm::hasSingleElement(body.without_terminator()) &&
                 isCombiner(combiner->getName()) && combiner->getAttrs().empty() &&
                 llvm::equal(combiner->getOperands(), body.getArguments()) &&
                 llvm::equal(body.back().getOperands(), combiner->getResults()) &&
                 llvm::count(body.getArgumentTypes(), scalar) == 2 &&
                 combiner->getResult(0).getType() == scalar;
  return isPlain ? combiner : nullptr;
}

void ReduceOp::print(OpAsmPrinter &printer) {
  llvm::interleaveComma(llvm::zip(getInputs(), getInitValues()), printer, [&](auto pair) {
    printer << '(' << std::get<0>(pair) << " init: " << std::get<1>(pair) << ')';
  });
  Operation *combiner = matchCombiner(*this);
  if (combiner)
    printer << " applies " << combiner->getName();
  printIntegers(printer << " across dimensions = ", getDimensions());
  printer.printOptionalAttrDict((*this)->getAttrs(), {getDimensionsAttrName()});
  printer << " : ";
  printer.printFunctionalType(*this);
  if (combiner)
    return;
  printer.printNewline();
  printer << " reducer";
  for (size_t i = 0, count = getInputs().size(); i < count; ++i) {
    printer << '(';
    printer.printRegionArgument(getBody().getArgument(i));
    printer << ", ";
    printer.printRegionArgument(getBody().getArgument(count + i));
    printer << ") ";
  }
  printer << ' ';
  printer.printRegion(getBody(), /*printEntryBlockArgs=*/false);
}

/// `reducer(%a0: A, %b0: A) (%a1: B, %b1: B) {...}`, whose block takes a0, a1, b0, b1.
static ParseResult parseReducer(OpAsmParser &parser, Region &body) {
  SmallVector<OpAsmParser::Argument> left, right;
  if (parser.parseKeyword("reducer"))
    return failure();
  while (succeeded(parser.parseOptionalLParen()))
    if (parser.parseArgument(left.emplace_back(), /*allowType=*/true) || parser.parseComma() ||
        parser.parseArgument(right.emplace_back(), /*allowType=*/true) || parser.parseRParen())
      return failure();
  left.append(right);
  return parser.parseRegion(body, left);
}

static void buildCombiner(Region &body, OperationName name, Type scalar, Location location) {
  OpBuilder builder(location.getContext());
  Block *block = builder.createBlock(&body, {}, {scalar, scalar}, {location, location});
  Operation *combiner =
      builder.create(location, name.getIdentifier(), block->getArguments(), scalar);
  ReturnOp::create(builder, location, combiner->getResults());
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> operands, inits;
  if (parser.parseCommaSeparatedList([&] {
        return failure(parser.parseLParen() || parser.parseOperand(operands.emplace_back()) ||
                       parser.parseKeyword("init") || parser.parseColon() ||
                       parser.parseOperand(inits.emplace_back()) || parser.parseRParen());
      }))
    return failure();
  operands.append(inits);

  StringRef combiner;
  Shape dimensions;
  FunctionType type;
  if ((succeeded(parser.parseOptionalKeyword("applies")) && parser.parseKeyword(&combiner)) ||
      parser.parseKeyword("across") || parser.parseKeyword("dimensions") || parser.parseEqual() ||
      parseIntegers(parser, dimensions) || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type) ||
      parser.resolveOperands(operands, type.getInputs(), start, state.operands))
    return failure();
  state.getOrAddProperties<Properties>().dimensions =
      parser.getBuilder().getDenseI64ArrayAttr(dimensions);
  state.addTypes(type.getResults());

  if (combiner.empty())
    return parseReducer(parser, *state.addRegion());
  OperationName name(combiner, parser.getContext());
  if (!isCombiner(name))
    return parser.emitError(start)
           << "expected a commutative stablehlo op after 'applies', but found " << combiner;
  buildCombiner(*state.addRegion(), name, scalarOf(type.getInput(0)), state.location);
  return success();
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

Inferred ReduceWindowOp::infer(const Checker &check, Adaptor op) {
  FailureOr<Shape> input = inferInputShape(check, op);
  if (failed(input) || !check.atLeast("window_dimensions", op.getWindowDimensions(), 1))
    return failure();
  FailureOr<Shape> shape =
      countWindows(check, *input, op.getWindowDimensions(), op.getWindowStrides(),
                   op.getBaseDilations(), op.getWindowDilations(), op.getPaddingAttr());
  if (failed(shape))
    return failure();
  return inferReduction(check, op.getBody(), op.getInitValues(), op.getWindowDimensions(),
                        RankedTensorType::get(*shape, elementOf(op.getInputs().front())));
}

Inferred SelectAndScatterOp::infer(const Checker &check, Adaptor op) {
  RankedTensorType operand = typeOf(op.getOperand());
  Dims sizes = op.getWindowDimensions().value_or(Dims());
  if (!check.atLeast("window_dimensions", sizes, 1))
    return failure();
  FailureOr<Shape> windows = countWindows(check, operand.getShape(), sizes, op.getWindowStrides(),
                                          std::nullopt, std::nullopt, op.getPaddingAttr());
  Type scalar = scalarOf(operand);
  if (failed(windows) || !check.shape("source", shapeOf(op.getSource()), *windows) ||
      !check.element("source", op.getSource().getType(), operand) ||
      !check.element("init_value", op.getInitValue().getType(), operand) ||
      !(op.getSelect().empty() ||
        check.signature("select", op.getSelect(), {scalar, scalar}, getPredicateType(check))))
    return failure();
  Inferred accumulators = inferAccumulators(check, "scatter", op.getScatter(), scalar);
  if (!accumulators)
    return failure();
  return operand.clone(getElementTypeOrSelf((*accumulators)[0]));
}

//===----------------------------------------------------------------------===//
// sort, map
//===----------------------------------------------------------------------===//

Inferred SortOp::infer(const Checker &check, Adaptor op) {
  FailureOr<Shape> shape = inferSameShape(check, "input", op.getInputs());
  if (failed(shape))
    return failure();
  int64_t rank = shape->size(), axis = op.getDimension();
  if (axis < -rank || axis >= rank)
    return check.expects("dimension to be in [", -rank, ", ", rank, "), but found ", axis);
  SmallVector<Type> pairs;
  for (Type type : op.getInputs().getTypes())
    pairs.append(2, scalarOf(type));
  if (!op.getComparator().empty() &&
      !check.signature("the comparator", op.getComparator(), pairs, getPredicateType(check)))
    return failure();
  return Inferred::Types(op.getInputs().getTypes());
}

LogicalResult MapOp::verify() {
  Checker check(*this);
  FailureOr<Shape> shape = inferSameShape(check, "input", getInputs());
  SmallVector<Type> scalars(llvm::map_range(getInputs().getTypes(), scalarOf));
  return success(
      succeeded(shape) && check.shape("the result", getType().getShape(), *shape) &&
      check.that(getDimensions().size() == shape->size() && isIota(getDimensions()),
                 "dimensions to count from 0 up to the rank, but found ", getDimensions()) &&
      check.signature("the computation", getComputation(), scalars, scalarOf(getType())));
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Reduction.cpp.inc"
