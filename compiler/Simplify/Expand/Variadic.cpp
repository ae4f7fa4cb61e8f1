// A reducer of several totals that never meet, such as a sum and a maximum, is several reducers.
// Each of those can then be reordered, blocked and widened as if it stood alone, and fusion joins
// their passes again.
#include "Simplify/Builder.h"
#include "Simplify/Expand/Patterns.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The op that gives total `number` from that total and its term alone, or null.
static Operation *findCombiner(Region &reducer, unsigned number) {
  Operation *op = getTerminator(reducer)->getOperand(number).getDefiningOp();
  auto isOwn = [&](Value operand) {
    return operand == reducer.getArgument(number) ||
           operand == reducer.getArgument(number + reducer.getNumArguments() / 2);
  };
  return op && op->getNumOperands() == 2 && llvm::all_of(op->getOperands(), isOwn) ? op : nullptr;
}

/// These ops start and end with one operand for each result.
template <typename Op>
static LogicalResult separateTotals(Op op, PatternRewriter &rewriter) {
  Region &reducer = op->getRegion(0);
  unsigned count = op->getNumResults();
  auto isSeparate = [&](unsigned number) { return findCombiner(reducer, number); };
  if (count == 1 || !isScalarRegion(reducer) || !llvm::all_of(llvm::seq(count), isSeparate))
    return failure();
  SmallVector<Value> results;
  for (unsigned number : llvm::seq(count)) {
    TensorBuilder b(rewriter, op);
    SmallVector<Value> operands = {op->getOperand(number)};
    llvm::append_range(operands, op->getOperands().drop_front(count).drop_back(count));
    operands.push_back(op->getOperands().take_back(count)[number]);
    Operation *single = rewriter.insert(Operation::create(
        op->getLoc(), op->getName(), op->getResult(number).getType(), operands,
        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, /*numRegions=*/1));
    Type element = getElementType(op->getResult(number));
    b.fillRegion(single->getRegion(0), {element, element}, [&](ValueRange arguments) {
      IRMapping own;
      own.map(reducer.getArgument(number), arguments[0]);
      own.map(reducer.getArgument(number + count), arguments[1]);
      return rewriter.clone(*findCombiner(reducer, number), own)->getResult(0);
    });
    results.push_back(single->getResult(0));
  }
  rewriter.replaceOp(op, results);
  return success();
}

void populateVariadicPatterns(RewritePatternSet &patterns) {
  patterns.add(separateTotals<ReduceOp>).add(separateTotals<ReduceWindowOp>);
  patterns.add(separateTotals<ScatterOp>);
}

} // namespace tenon
