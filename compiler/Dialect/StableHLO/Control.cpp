#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerControlOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Control.cpp.inc"
      >();
}

LogicalResult ReturnOp::verify() {
  // Every other parent checks its regions itself.
  auto function = dyn_cast_if_present<FunctionOpInterface>((*this)->getParentOp());
  return success(!function || Checker(*this).that(getOperandTypes() == function.getResultTypes(),
                                                  "the function's results ",
                                                  TypeRange(function.getResultTypes()),
                                                  ", but found ", TypeRange(getOperandTypes())));
}

static LogicalResult verifyBranches(Operation *op) {
  Checker check(op);
  return success(check.some("branch", op->getNumRegions()) &&
                 llvm::all_of(op->getRegions(), [&](Region &branch) {
                   return check.signature("branch " + Twine(branch.getRegionNumber()), branch, {},
                                          op->getResultTypes());
                 }));
}

LogicalResult IfOp::verify() { return verifyBranches(*this); }

LogicalResult CaseOp::verify() { return verifyBranches(*this); }

//===----------------------------------------------------------------------===//
// while
//===----------------------------------------------------------------------===//

Inferred WhileOp::infer(const Checker &, Adaptor op) {
  return Inferred::Types(op.getOperands().getTypes());
}

LogicalResult WhileOp::verify() {
  Checker check(*this);
  Type predicate = scalarOf(IntegerType::get(getContext(), 1));
  // Compatibility is not transitive, so the body is held to the results and to itself as well.
  return success(
      check.signature("the condition", getCond(), getOperandTypes(), predicate) &&
      check.signature("the body", getBody(), getOperandTypes(), getOperandTypes()) &&
      check.signature("the body", getBody(), getCond().getArgumentTypes(), getResultTypes()) &&
      check.signature("the body", getBody(), getResultTypes(), getBody().getArgumentTypes()));
}

void WhileOp::getAsmBlockArgumentNames(Region &region, OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments())
    setName(argument, "iterArg");
}

ParseResult WhileOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  if (parser.parseAssignmentList(arguments, operands) ||
      (!operands.empty() && parser.parseColonTypeList(state.types)) ||
      parser.resolveOperands(operands, state.types, start, state.operands))
    return failure();
  for (auto [argument, type] : llvm::zip_equal(arguments, state.types))
    argument.type = type;
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseKeyword("cond") || parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseKeyword("do") || parser.parseRegion(*state.addRegion(), arguments));
}

// Both regions give their arguments the same names, so one list serves them.
static void printWhile(Operation *operation, OpAsmPrinter &printer) {
  auto op = cast<WhileOp>(operation);
  printer << '(';
  llvm::interleaveComma(llvm::zip(op.getCond().getArguments(), op.getOperands()), printer,
                        [&](auto pair) {
                          printer.printOperand(std::get<0>(pair));
                          printer << " = " << std::get<1>(pair);
                        });
  printer << ')';
  if (op.getNumOperands() > 0)
    printer << " : " << op.getOperandTypes();
  printer.printOptionalAttrDictWithKeyword(op->getAttrs());
  printer.printNewline();
  printer << "cond ";
  printer.printRegion(op.getCond(), /*printEntryBlockArgs=*/false);
  printer << " do ";
  printer.printRegion(op.getBody(), /*printEntryBlockArgs=*/false);
}

llvm::unique_function<void(Operation *, OpAsmPrinter &)>
StablehloDialect::getOperationPrinter(Operation *operation) const {
  auto op = dyn_cast<WhileOp>(operation);
  bool hasOneTypeList = op && llvm::all_equal<TypeRange>({op.getOperandTypes(), op.getResultTypes(),
                                                          op.getCond().getArgumentTypes(),
                                                          op.getBody().getArgumentTypes()});
  if (!hasOneTypeList)
    return nullptr;
  return printWhile;
}

//===----------------------------------------------------------------------===//
// Tuples and ordering
//===----------------------------------------------------------------------===//

Inferred TupleOp::infer(const Checker &check, Adaptor op) {
  return TupleType::get(check.getContext(), op.getVal().getTypes());
}

/// The result's type if the operands' follow from it, and otherwise a function type.
static ParseResult parseTupleType(OpAsmParser &parser, SmallVectorImpl<Type> &operands,
                                  Type &result) {
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseType(result))
    return failure();
  if (auto tuple = dyn_cast<TupleType>(result)) {
    llvm::append_range(operands, tuple.getTypes());
    return success();
  }
  auto signature = dyn_cast<FunctionType>(result);
  if (!signature || signature.getNumResults() != 1)
    return parser.emitError(location) << "expected a tuple type, but found " << result;
  llvm::append_range(operands, signature.getInputs());
  result = signature.getResult(0);
  return success();
}

static void printTupleType(OpAsmPrinter &printer, Operation *op, TypeRange operands, Type result) {
  if (result == TupleType::get(op->getContext(), operands))
    printer << result;
  else
    printer.printFunctionalType(op);
}

Inferred GetTupleElementOp::infer(const Checker &check, Adaptor op) {
  auto tuple = cast<TupleType>(op.getOperand().getType());
  if (!check.dimension("index", op.getIndexAttr().getInt(), tuple.size()))
    return failure();
  return tuple.getType(op.getIndex());
}

OpFoldResult GetTupleElementOp::fold(FoldAdaptor) {
  auto tuple = getOperand().getDefiningOp<TupleOp>();
  Value element = tuple ? tuple.getVal()[getIndex()] : Value();
  return element && element.getType() == getType() ? element : Value();
}

Inferred OptimizationBarrierOp::infer(const Checker &, Adaptor op) {
  return Inferred::Types(op.getOperands().getTypes());
}

static ParseResult parsePairedTypes(OpAsmParser &parser, SmallVectorImpl<Type> &operands,
                                    SmallVectorImpl<Type> &results) {
  if (parser.parseTypeList(operands))
    return failure();
  auto signature = dyn_cast<FunctionType>(operands.front());
  if (signature && operands.size() == 1) {
    operands.assign(signature.getInputs());
    results.assign(signature.getResults());
  } else {
    results.assign(operands);
  }
  return success();
}

static void printPairedTypes(OpAsmPrinter &printer, Operation *op, TypeRange operands,
                             TypeRange results) {
  if (operands == results)
    printer << operands;
  else
    printer.printFunctionalType(op);
}

static ParseResult parseTokenTypes(OpAsmParser &parser, const Operands &inputs,
                                   SmallVectorImpl<Type> &operands, Type &result) {
  operands.resize(inputs.size());
  SmallVector<Type *> slots(llvm::make_pointer_range(operands));
  slots.push_back(&result);
  Type shared;
  if (parseSignatureOr(parser, slots, shared))
    return failure();
  if (shared)
    for (Type *slot : slots)
      *slot = shared;
  return success();
}

static void printTokenTypes(OpAsmPrinter &printer, Operation *, OperandRange, TypeRange,
                            Type result) {
  printer << result;
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Control.cpp.inc"
