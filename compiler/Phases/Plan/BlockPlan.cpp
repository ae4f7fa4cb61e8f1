// A tensor is copied only where sharing its buffer would be wrong:
// - `take`: it is borrowed, a later op reads it, or another operand of the current op does;
// - `release`: it is borrowed, leaves the block twice, or lies in a buffer where it may not stay;
// - `deliver`: its chain starts while the buffer that it must end up in is still needed;
// - `settle`: it is a donated argument that is written to or returned. That copy is skipped in a
//   call that passes one buffer for both.
#include "Phases/Plan/BlockPlan.h"

#include "Core/Ops/LoopMarks.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Plan/Overwriting.h"
#include "Phases/Plan/Uses.h"

using namespace mlir;
using namespace tenon;

BlockPlan::BlockPlan(Block &block, DenseMap<Value, Value> &buffers)
    : block(block), buffers(buffers), builder(block.front().getLoc(), &block.front()),
      ops(llvm::make_pointer_range(block)) {
  for (auto [i, op] : llvm::enumerate(ops))
    for (Value root : getUsedRoots(op))
      lastUses[root] = i;
}

void BlockPlan::rewriteOps(function_ref<bool(Operation *)> rewrite) {
  for (Operation *op : ops) {
    ++position;
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    currentUses.clear();
    for (Value root : getUsedRoots(op))
      ++currentUses[root];
    if (op != ops.back() && rewrite(op))
      replacedOps.push_back(op);
  }
  // Loans extend lives. Latest first, since the users of one loan may be the holders of a later
  // one.
  for (auto &[holders, users] : llvm::reverse(loans))
    for (Chain *user : users)
      for (Chain *holder : holders)
        holder->end = std::max(holder->end, user->end);
}

Value BlockPlan::getBuffer(Value tensor) const { return buffers.lookup(getRoot(tensor)); }

Chain *BlockPlan::findChain(Value tensor) const { return owned.lookup(getRoot(tensor)); }

Chain *BlockPlan::allocate(AffineExpr bytes) {
  Chain *chain = adopt(AllocOp::create(builder, getExtentMap(bytes)), bytes);
  chain->isMovable = true;
  return chain;
}

Chain *BlockPlan::adopt(Value buffer, AffineExpr bytes) {
  return &chains.emplace_back(Chain{buffer, bytes, position, position});
}

void BlockPlan::append(Chain *chain, Value tensor) {
  owned[tensor] = chain;
  buffers[tensor] = chain->buffer;
  chain->end = std::max(chain->end, lastUses.lookup_or(tensor, -1));
}

void BlockPlan::emitCopy(Value source, Value target, AffineExpr bytes) {
  if (bytes != 0)
    CopyOp::create(builder, source, target, getExtentMap(bytes));
}

Chain *BlockPlan::copy(Value tensor) {
  Chain *chain = allocate(getByteSize(tensor.getType()));
  emitCopy(getBuffer(tensor), chain->buffer, chain->bytes);
  return chain;
}

Chain *BlockPlan::copy(const Chain &source) {
  Chain *chain = allocate(source.bytes);
  emitCopy(source.buffer, chain->buffer, chain->bytes);
  return chain;
}

Chain *BlockPlan::take(Value tensor) {
  Value root = getRoot(tensor);
  bool isLastUse = --currentUses[root] == 0 && lastUses.lookup(root) == position;
  Chain *chain = owned.lookup(root);
  return chain && isLastUse ? chain : copy(tensor);
}

SmallVector<std::pair<Value, Chain *>> BlockPlan::getDying() const {
  SmallVector<std::pair<Value, Chain *>> dying;
  for (Value root : llvm::make_first_range(currentUses))
    if (Chain *chain = owned.lookup(root); chain && lastUses.lookup(root) == position)
      dying.emplace_back(root, chain);
  return dying;
}

void BlockPlan::keepAlive(ArrayRef<Chain *> holders, ArrayRef<Chain *> users) {
  loans.emplace_back(holders, users);
  for (Chain *holder : holders)
    holder->isLent = true;
}

SmallVector<Chain *> BlockPlan::release(ValueRange tensors,
                                        function_ref<bool(size_t, Chain *)> mayStay) {
  SmallVector<Chain *> released;
  DenseSet<Chain *> seen;
  for (auto [i, tensor] : llvm::enumerate(tensors)) {
    Chain *chain = findChain(tensor);
    bool isUsable = chain && (chain->isMovable || mayStay(i, chain)) && seen.insert(chain).second;
    released.push_back(isUsable ? chain : copy(tensor));
  }
  return released;
}

void BlockPlan::relocate(Chain *chain, Value buffer) {
  chain->buffer.replaceAllUsesWith(buffer);
  chain->buffer.getDefiningOp()->erase();
  chain->buffer = buffer;
  chain->isMovable = false;
}

bool BlockPlan::succeed(Chain *chain, const Chain &target) {
  if (chain->start <= target.end) {
    if (chain->start < target.end || !chain->writer || target.isLent)
      return false;
    auto launch = cast<LaunchOp>(chain->origin.getOwner());
    auto kernel = SymbolTable::lookupNearestSymbolFrom<KernelOp>(launch, launch.getKernelAttr());
    unsigned result = chain->origin.getResultNumber();
    SmallVector<int32_t> overlapping{int32_t(launch.getInputs().size() + result)};
    for (auto [argument, input] : llvm::enumerate(launch.getInputs())) {
      if (findChain(input) != &target)
        continue;
      if (!mayOverwrite(kernel, result, argument))
        return false;
      overlapping.push_back(argument);
    }
    if (auto others = chain->writer->getAttrOfType<DenseI32ArrayAttr>(kInPlaceAttrName))
      llvm::append_range(overlapping, others.asArrayRef());
    chain->writer->setDiscardableAttr(kInPlaceAttrName, builder.getDenseI32ArrayAttr(overlapping));
  }
  relocate(chain, target.buffer);
  return true;
}

/// An op that declares nothing about a buffer, as a loop does, may pass it on to be written.
static bool onlyReads(OpOperand &use) {
  return hasEffect<MemoryEffects::Read>(use.getOwner(), use.get()) &&
         !hasEffect<MemoryEffects::Write>(use.getOwner(), use.get());
}

void BlockPlan::settle(Chain &chain, Value source, Value target, bool isResult) {
  bool staysInSource = !isResult && llvm::all_of(chain.buffer.getUses(), onlyReads);
  chain.buffer.replaceAllUsesWith(staysInSource ? source : target);
  chain.buffer = target;
  if (staysInSource || chain.bytes == 0)
    return;
  auto atStart = OpBuilder::atBlockBegin(&block);
  CopyOp::create(atStart, source.getLoc(), source, target, getExtentMap(chain.bytes),
                 /*may_coincide=*/true);
}

void BlockPlan::deliver(Chain *chain, const Chain &target) {
  if (chain == &target)
    return;
  // The copies below cannot clobber each other's sources, which are all private allocations.
  if (!succeed(chain, target))
    emitCopy(chain->buffer, target.buffer, chain->bytes);
}

void BlockPlan::finish(ValueRange operands) {
  ops.back()->setOperands(operands);
  for (Chain &chain : chains) {
    if (!chain.isMovable)
      continue;
    builder.setInsertionPoint(ops[chain.end]);
    DeallocOp::create(builder, chain.buffer.getLoc(), chain.buffer);
  }
  for (Operation *op : llvm::reverse(replacedOps))
    op->erase();
  block.eraseArguments([](BlockArgument argument) { return isTensor(argument); });
}
