// A reducer of several totals that never meet, such as a sum and a maximum, is several reducers.
// Each of those can then be reordered, blocked and widened as if it stood alone, and fusion joins
// their passes again.
#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Expand/Patterns.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The sets of totals that meet in `reducer`, each in order.
static SmallVector<Dims> findGroups(Region &reducer, int64_t count) {
  llvm::IntEqClasses classes(count);
  // A total that each value is computed from. Constants have none.
  DenseMap<Value, unsigned> sources;
  for (BlockArgument argument : reducer.getArguments())
    sources[argument] = argument.getArgNumber() % count;
  for (Operation &op : reducer.front())
    for (OpOperand &operand : op.getOpOperands()) {
      auto source = sources.find(operand.get());
      if (source == sources.end())
        continue;
      unsigned total = source->second;
      classes.join(total, isa<ReturnOp>(op)
                              ? operand.getOperandNumber()
                              : sources.try_emplace(op.getResult(0), total).first->second);
    }
  classes.compress();
  SmallVector<Dims> groups(classes.getNumClasses());
  for (int64_t total : llvm::seq(count))
    groups[classes[total]].push_back(total);
  return groups;
}

/// Copies to `region` the part of `reducer` that computes the totals of `group`.
static void copyGroup(Region &reducer, ArrayRef<int64_t> group, Region &region) {
  IRMapping copies;
  reducer.cloneInto(&region, copies);
  Block &body = region.front();
  body.back().setOperands(pick(body.back().getOperands(), group));
  for (Operation &op : llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(body))))
    if (op.use_empty())
      op.erase();
  unsigned count = body.getNumArguments() / 2;
  BitVector isOther(2 * count, true);
  for (int64_t total : group)
    isOther.reset(total).reset(total + count);
  body.eraseArguments(isOther);
}

/// These ops start and end with one operand for each result.
template <typename Op>
static LogicalResult separateTotals(Op op, PatternRewriter &rewriter) {
  Region &reducer = op->getRegion(0);
  unsigned count = op->getNumResults();
  if (count == 1 || !isScalarRegion(reducer))
    return failure();
  SmallVector<Dims> groups = findGroups(reducer, count);
  if (groups.size() == 1)
    return failure();
  SmallVector<Value> results(count);
  for (const Dims &group : groups) {
    SmallVector<Value> operands = pick(op->getOperands(), group);
    llvm::append_range(operands, op->getOperands().drop_front(count).drop_back(count));
    operands.append(pick(op->getOperands().take_back(count), group));
    Operation *part = Operation::create(
        op->getLoc(), op->getName(), pick(op->getResultTypes(), group), operands,
        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, /*numRegions=*/1);
    copyGroup(reducer, group, part->getRegion(0));
    for (auto [total, result] : llvm::zip_equal(group, rewriter.insert(part)->getResults()))
      results[total] = result;
  }
  rewriter.replaceOp(op, results);
  return success();
}

void populateVariadicPatterns(RewritePatternSet &patterns) {
  patterns.add(separateTotals<ReduceOp>).add(separateTotals<ReduceWindowOp>);
  patterns.add(separateTotals<ScatterOp>);
}

} // namespace tenon
