#include "Dialect/Sdy/Syntax.h"

#include "Dialect/StableHLO/Inliner.h"

using namespace mlir;

namespace tenon::sdy {

void SdyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/Sdy/Ops.cpp.inc"
      >();
  addInterfaces<stablehlo::PermissiveInliner>();
  registerAttributes();
}

LogicalResult ManualComputationOp::verifyRegions() {
  Block &body = getBody().front();
  if (!isa<ReturnOp>(body.back()))
    return emitOpError("expects the body to end with sdy.return");
  auto checkCounts = [&](StringRef what, size_t values, TensorShardingPerValueAttr shardings,
                         size_t inBody) -> LogicalResult {
    if (shardings.getShardings().size() == values && inBody == values)
      return success();
    return emitOpError("expects a sharding and a value of the body for each of ")
           << values << ' ' << what << ", but found " << shardings.getShardings().size() << " and "
           << inBody;
  };
  if (failed(checkCounts("operands", getNumOperands(), getInShardings(), body.getNumArguments())))
    return failure();
  return checkCounts("results", getNumResults(), getOutShardings(), body.back().getNumOperands());
}

LogicalResult NamedComputationOp::verifyRegions() {
  Block &body = getBody().front();
  if (!isa<ReturnOp>(body.back()) || !llvm::equal(body.getArgumentTypes(), getOperandTypes()) ||
      body.back().getOperandTypes() != getResultTypes())
    return emitOpError(
        "expects a body that takes its operands, and gives its results to sdy.return");
  return success();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

/// Keywords by their numbers.
constexpr StringRef kDirections[] = {"NONE", "FORWARD", "BACKWARD", "BOTH"};
constexpr StringRef kReductions[] = {"sum", "max", "min"};

static IntegerAttr parseKeyword(OpAsmParser &parser, ArrayRef<StringRef> keywords) {
  StringRef keyword;
  if (parser.parseOptionalKeyword(&keyword, keywords))
    return nullptr;
  return parser.getBuilder().getI32IntegerAttr(llvm::find(keywords, keyword) - keywords.begin());
}

static StringRef getKeyword(IntegerAttr number, ArrayRef<StringRef> keywords) {
  return keywords[number.getValue().getLimitedValue(keywords.size() - 1)];
}

static ParseResult parseDirection(OpAsmParser &parser, IntegerAttr &direction) {
  direction = parseKeyword(parser, kDirections);
  return direction ? success()
                   : parser.emitError(parser.getCurrentLocation(), "expected a direction");
}

static void printDirection(OpAsmPrinter &printer, Operation *, IntegerAttr direction) {
  printer << getKeyword(direction, kDirections);
}

static ParseResult parseReduction(OpAsmParser &parser, IntegerAttr &reduction) {
  reduction = parseKeyword(parser, kReductions);
  return success();
}

static void printReduction(OpAsmPrinter &printer, Operation *, IntegerAttr reduction) {
  if (reduction)
    printer << ' ' << getKeyword(reduction, kReductions);
}

static ParseResult parseShardings(OpAsmParser &parser, TensorShardingPerValueAttr &attr) {
  SmallVector<TensorShardingAttr> shardings;
  if (parseList(parser, AsmParser::Delimiter::Square, shardings))
    return failure();
  attr = TensorShardingPerValueAttr::get(parser.getContext(), shardings);
  return success();
}

static void printShardings(OpAsmPrinter &printer, Operation *, TensorShardingPerValueAttr attr) {
  printList(printer, "[]", attr.getShardings());
}

/// `(%shard: tensor<4xf32>) {...}`
static ParseResult parseBody(OpAsmParser &parser, Region &body) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(
      parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren, /*allowType=*/true) ||
      parser.parseRegion(body, arguments));
}

static void printBody(OpAsmPrinter &printer, Operation *, Region &body) {
  llvm::interleaveComma(body.getArguments(), printer << '(',
                        [&](BlockArgument argument) { printer.printRegionArgument(argument); });
  printer << ") ";
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

} // namespace tenon::sdy

#define GET_OP_CLASSES
#include "tenon/Dialect/Sdy/Ops.cpp.inc"
