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
