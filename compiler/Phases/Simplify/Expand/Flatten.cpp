#include "Core/Ops/Builder.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Simplify/Passes.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/JaxAttributes.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_FLATTENPASS
#include "Phases/Simplify/Passes.h.inc"

static bool hasTuple(TypeRange types) { return llvm::any_of(types, llvm::IsaPred<TupleType>); }

static void flattenOperands(OpBuilder &builder, Operation *op) {
  if (!hasTuple(op->getOperandTypes()))
    return;
  builder.setInsertionPoint(op);
  op->setOperands(unpackTuples(builder, op->getOperands()));
}

static void flattenArguments(OpBuilder &builder, Block &block) {
  if (!hasTuple(block.getArgumentTypes()))
    return;
  SmallVector<BlockArgument> old(block.getArguments());
  builder.setInsertionPointToStart(&block);
  for (BlockArgument argument : old) {
    SmallVector<Value> added;
    for (Type leaf : getLeafTypes(argument.getType()))
      added.push_back(block.addArgument(leaf, argument.getLoc()));
    argument.replaceAllUsesWith(
        packTuples(builder, argument.getLoc(), argument.getType(), added)[0]);
  }
  block.eraseArguments(0, old.size());
}

static Operation *flattenResults(RewriterBase &rewriter, Operation *op) {
  if (!hasTuple(op->getResultTypes()))
    return op;
  rewriter.setInsertionPoint(op);
  Operation *flat = recreate(rewriter, op, op->getOperands(), getLeafTypes(op->getResultTypes()));
  rewriter.replaceOp(op,
                     packTuples(rewriter, op->getLoc(), op->getResultTypes(), flat->getResults()));
  return flat;
}

static void flattenBlock(RewriterBase &rewriter, Block &block) {
  flattenArguments(rewriter, block);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>()) {
      flattenOperands(rewriter, op);
      op = flattenResults(rewriter, op);
    }
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        flattenBlock(rewriter, inner);

    if (isa<OptimizationBarrierOp, sdy::ShardingConstraintOp, sdy::ReshardOp>(op))
      rewriter.replaceOp(op, op->getOperands());
    else if (isa<sdy::ShardingGroupOp>(op))
      rewriter.eraseOp(op);
    else if (auto element = dyn_cast<GetTupleElementOp>(op))
      if (auto tuple = element.getOperand().getDefiningOp<TupleOp>())
        rewriter.replaceOp(op, tuple->getOperand(element.getIndex()));
  }
}

/// Sharding attributes name meshes, which are about to go.
static void dropShardings(func::FuncOp function) {
  auto name = StringAttr::get(function.getContext(), kShardyAttrName);
  for (unsigned index : llvm::seq(function.getNumArguments()))
    if (function.getArgAttr(index, name))
      function.removeArgAttr(index, name);
  for (unsigned index : llvm::seq(function.getNumResults()))
    if (function.getResultAttr(index, name))
      function.removeResultAttr(index, name);
  function.walk([&](Operation *op) { op->removeDiscardableAttr(name); });
}

static void renumberAliasedResults(func::FuncOp function, const llvm::BitVector &dropped) {
  if (dropped.none())
    return;
  for (unsigned argument : llvm::seq(function.getNumArguments())) {
    auto alias = function.getArgAttrOfType<IntegerAttr>(argument, kAliasedResultAttrName);
    if (!alias)
      continue;
    uint64_t result = alias.getValue().getLimitedValue();
    result -= llvm::count_if(dropped.set_bits(), [&](unsigned token) { return token < result; });
    function.setArgAttr(argument, kAliasedResultAttrName,
                        Builder(function).getI64IntegerAttr(result));
  }
}

/// Effects run in program order, and calls in the caller's, so a token has nothing to carry.
static LogicalResult dropTokens(func::FuncOp function) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  llvm::BitVector arguments, results;
  for (Value argument : function.getArguments()) {
    arguments.push_back(isa<TokenType>(argument.getType()));
    if (arguments.back())
      argument.replaceAllUsesWith(
          AfterAllOp::create(builder, argument.getLoc(), argument.getType(), ValueRange()));
  }
  for (Type type : function.getResultTypes())
    results.push_back(isa<TokenType>(type));
  renumberAliasedResults(function, results);
  function.front().getTerminator()->eraseOperands(results);
  return failure(failed(function.eraseArguments(arguments)) ||
                 failed(function.eraseResults(results)));
}

static void flattenSignature(func::FuncOp function) {
  FunctionType type = function.getFunctionType();
  if (!hasTuple(type.getInputs()) && !hasTuple(type.getResults()))
    return;
  // The attributes belong to positions that no longer exist.
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  function.setFunctionType(FunctionType::get(function.getContext(), getLeafTypes(type.getInputs()),
                                             getLeafTypes(type.getResults())));
}

namespace {
struct FlattenPass : impl::FlattenPassBase<FlattenPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    dropShardings(function);
    IRRewriter rewriter(&getContext());
    flattenBlock(rewriter, function.front());
    flattenSignature(function);
    if (failed(dropTokens(function)))
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
