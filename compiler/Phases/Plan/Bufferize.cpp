#include "Dialect/Tenon/Extents.h"
#include "Phases/Plan/BlockPlan.h"
#include "Phases/Plan/Donation.h"
#include "Phases/Plan/Passes.h"
#include "Phases/Plan/Uses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tenon {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "Phases/Plan/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// A carry that a few registers may hold. It has a buffer to itself that never moves, since the
/// copies that this takes vanish with the buffer.
static bool isTiny(AffineExpr bytes) {
  constexpr int64_t kMaxBytes = 128;
  auto constant = dyn_cast<AffineConstantExpr>(bytes);
  return constant && constant.getValue() <= kMaxBytes;
}

/// Whether a product or reduction starts `chain`. Its loops keep it from being inlined.
static bool isSum(const Chain &chain) {
  RunOp writer = chain.writer;
  return writer &&
         SymbolTable::lookupNearestSymbolFrom<KernelOp>(writer, writer.getKernelAttr()).getKind() !=
             KernelKind::Loop;
}

static SmallVector<Value> getTensors(ValueRange values) {
  return llvm::filter_to_vector<6>(values, isTensor);
}

static SmallVector<Value> getScalars(ValueRange values) {
  return llvm::filter_to_vector<6>(values, std::not_fn(isTensor));
}

static Value addBufferArgument(Block &block) {
  Location loc = block.getParentOp()->getLoc();
  return block.addArgument(LLVM::LLVMPointerType::get(loc.getContext()), loc);
}

/// Moves the regions of `op` to a like op whose results are its scalars, then `bufferCount`
/// buffers. Returns those buffers.
static ValueRange rebuild(OpBuilder &builder, Operation *op, ValueRange operands,
                          size_t bufferCount) {
  SmallVector<Value> scalars = getScalars(op->getResults());
  SmallVector<Type> types(ValueRange(scalars).getTypes());
  types.append(bufferCount, LLVM::LLVMPointerType::get(op->getContext()));
  Operation *rebuilt = builder.insert(
      Operation::create(op->getLoc(), op->getName(), types, operands, op->getRawDictionaryAttrs(),
                        op->getPropertiesStorage(), {}, op->getNumRegions()));
  for (auto [from, to] : llvm::zip(op->getRegions(), rebuilt->getRegions()))
    to.takeBody(from);
  for (auto [from, to] : llvm::zip(scalars, rebuilt->getResults()))
    from.replaceAllUsesWith(to);
  return rebuilt->getResults().take_back(bufferCount);
}

namespace {

/// One buffer of a loop: that of a tensor that it carries, or a spare.
struct Slot {
  /// In the enclosing block, and in the loop's body.
  Chain *outside = nullptr, *inside = nullptr;
  /// The tensor as the condition sees it, and as the loop returns it. Either may be null.
  Value argument, result;
  /// What the slot points at in the next iteration; null if that never changes.
  Value next;
};

/// The slots that trade pointers among themselves.
using Ring = SmallVector<size_t>;

class Bufferizer {
public:
  void rewriteFunction(func::FuncOp function) {
    Block &body = function.front();
    SmallVector<Value> arguments(body.getArguments()), sources, targets;
    SmallVector<Value> results(body.getTerminator()->getOperands());
    for (Value argument : arguments)
      sources.push_back(buffers[argument] = addBufferArgument(body));
    for (size_t i = 0; i < results.size(); ++i)
      targets.push_back(addBufferArgument(body));

    // The function owns a donated argument, which starts out in a stand-in for its buffer.
    BlockPlan plan(body, buffers);
    SmallVector<int32_t> donors = findDonors(function);
    SmallVector<Chain *> homes(results.size());
    unsigned bufferEnd = body.getNumArguments();
    for (auto [home, donor] : llvm::zip_equal(homes, donors)) {
      if (donor < 0)
        continue;
      home = plan.adopt(addBufferArgument(body), getByteSize(arguments[donor].getType()));
      plan.append(home, arguments[donor]);
    }
    rewriteOps(plan);
    SmallVector<Chain *> released =
        plan.release(results, [&](size_t i, Chain *chain) { return chain == homes[i]; });
    for (auto [chain, home, donor, target] : llvm::zip_equal(released, homes, donors, targets)) {
      if (!home) {
        plan.relocate(chain, target);
        continue;
      }
      plan.settle(*home, sources[donor], target, /*isResult=*/chain == home);
      plan.deliver(chain, *home);
    }
    body.eraseArguments(bufferEnd, body.getNumArguments() - bufferEnd);
    plan.finish({});
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setType(FunctionType::get(function.getContext(), body.getArgumentTypes(), {}));
  }

private:
  /// Rewrites a block that owns nothing on entry and leaves `tensors` in `targets`.
  BlockPlan rewriteInto(Block &block, ValueRange tensors, ValueRange targets) {
    BlockPlan plan(block, buffers);
    rewriteOps(plan);
    SmallVector<Chain *> released = plan.release(tensors, [](size_t, Chain *) { return false; });
    for (auto [chain, target] : llvm::zip(released, targets))
      plan.relocate(chain, target);
    return plan;
  }

  void rewriteOps(BlockPlan &plan) {
    plan.rewriteOps([&](Operation *op) {
      return TypeSwitch<Operation *, bool>(op)
          .Case<ConstantOp, LaunchOp, NativeCallOp, tensor::ExtractOp, tensor::FromElementsOp,
                tensor::EmptyOp, scf::WhileOp>(
              [&](auto typed) { return rewrite(plan, typed), true; })
          .Case<scf::IfOp, scf::IndexSwitchOp>(
              [&](Operation *choice) { return rewriteChoice(plan, choice), true; })
          .Default(llvm::IsaPred<ReshapeOp>);
    });
  }

  static Chain *allocateFor(BlockPlan &plan, Value tensor) {
    Chain *chain = plan.allocate(getByteSize(tensor.getType()));
    plan.append(chain, tensor);
    return chain;
  }

  void rewrite(BlockPlan &plan, ConstantOp constant) {
    buffers[constant] = DataOp::create(plan.getBuilder(), constant.getValue());
  }

  void rewrite(BlockPlan &plan, tensor::EmptyOp empty) { allocateFor(plan, empty); }

  void rewrite(BlockPlan &plan, LaunchOp launch) {
    size_t updateCount = launch.getUpdates();
    SmallVector<Value> updates, reads, writes;
    for (size_t i = 0; i < updateCount; ++i) {
      Chain *chain = plan.take(launch.getOperand(i));
      plan.append(chain, launch.getResult(i));
      updates.push_back(chain->buffer);
    }
    for (Value input : launch.getInputs().drop_front(updateCount))
      reads.push_back(plan.getBuffer(input));
    for (Value result : launch.getResults().drop_front(updateCount))
      writes.push_back(allocateFor(plan, result)->buffer);
    auto run = RunOp::create(plan.getBuilder(), launch.getKernelAttr(), updates, reads, writes);
    for (OpResult result : launch.getResults().drop_front(updateCount)) {
      plan.findChain(result)->origin = result;
      plan.findChain(result)->writer = run;
    }
  }

  void rewrite(BlockPlan &plan, NativeCallOp call) {
    SmallVector<Value> pointers =
        llvm::map_to_vector(call.getInputs(), [&](Value input) { return plan.getBuffer(input); });
    for (auto [result, alias] : llvm::zip(call.getResults(), call.getAliases())) {
      Chain *chain = alias < 0 ? plan.allocate(getByteSize(result.getType()))
                               : plan.take(call.getInputs()[alias]);
      plan.append(chain, result);
      pointers.push_back(chain->buffer);
      if (alias >= 0)
        pointers[alias] = chain->buffer;
    }
    RunNativeOp::create(plan.getBuilder(), call.getSubject(), call.getKernel(), call.getConfig(),
                        pointers, call.getKernelSignature());
  }

  void rewrite(BlockPlan &plan, tensor::ExtractOp extract) {
    ImplicitLocOpBuilder &b = plan.getBuilder();
    AffineExpr position = b.getAffineConstantExpr(0);
    for (auto [index, extent] :
         llvm::zip(extract.getIndices(), getExtents(extract.getTensor().getType())))
      position = position * extent + *getConstantIntValue(index);
    Value element = LoadOp::create(b, extract.getType(), plan.getBuffer(extract.getTensor()),
                                   getExtentMap(position));
    extract.getResult().replaceAllUsesWith(element);
  }

  void rewrite(BlockPlan &plan, tensor::FromElementsOp tensor) {
    ImplicitLocOpBuilder &b = plan.getBuilder();
    Value buffer = allocateFor(plan, tensor)->buffer;
    for (auto [i, element] : llvm::enumerate(tensor.getElements()))
      StoreOp::create(b, element, buffer, b.getConstantAffineMap(i));
  }

  /// Each branch owns the tensors that die in the choice. A result that some branch leaves in the
  /// buffer of one of them stays there, and any other result gets a new buffer.
  void rewriteChoice(BlockPlan &plan, Operation *choice) {
    struct Branch {
      Operation *yield;
      BlockPlan plan;
      /// The branch's chain for each of the enclosing block's that it inherits.
      DenseMap<Chain *, Chain *> heirs;
    };
    SmallVector<Value> results = getTensors(choice->getResults());
    SmallVector<Chain *> homes(results.size());
    DenseSet<Chain *> taken;
    std::deque<Branch> branches;
    for (Region &region : choice->getRegions()) {
      if (region.empty())
        continue;
      Branch &branch =
          branches.emplace_back(region.front().getTerminator(), BlockPlan(region.front(), buffers));
      DenseMap<Chain *, Chain *> origins;
      for (auto [tensor, chain] : plan.getDying()) {
        Chain *heir = branch.heirs[chain] = branch.plan.adopt(chain->buffer, chain->bytes);
        branch.plan.append(heir, tensor);
        origins[heir] = chain;
      }
      rewriteOps(branch.plan);
      for (auto [home, tensor] : llvm::zip(homes, getTensors(branch.yield->getOperands())))
        if (Chain *origin = origins.lookup(branch.plan.findChain(tensor));
            origin && !home && taken.insert(origin).second)
          home = origin;
    }
    for (auto [home, result] : llvm::zip(homes, results)) {
      if (home)
        plan.append(home, result);
      else
        home = allocateFor(plan, result);
    }

    for (Branch &branch : branches) {
      SmallVector<Chain *> released =
          branch.plan.release(getTensors(branch.yield->getOperands()), [&](size_t i, Chain *chain) {
            return branch.heirs.lookup(homes[i]) == chain;
          });
      for (auto [chain, home] : llvm::zip(released, homes)) {
        if (Chain *heir = branch.heirs.lookup(home))
          branch.plan.deliver(chain, *heir);
        else
          branch.plan.relocate(chain, home->buffer);
      }
      branch.plan.finish(getScalars(branch.yield->getOperands()));
    }
    rebuild(plan.getBuilder(), choice, choice->getOperands(), 0);
  }

  /// Follows each carried tensor from slot to slot. A newly computed one can take the buffer of the
  /// one that drops out at the far end if that is dead by then; otherwise the ring gains a spare.
  static SmallVector<Ring> formRings(BlockPlan &outer, BlockPlan &body, Block &bodyBlock,
                                     SmallVectorImpl<Slot> &slots) {
    DenseMap<Chain *, size_t> slotOf;
    for (auto [i, slot] : llvm::enumerate(slots))
      slotOf[slot.inside] = i;
    SmallVector<Chain *> yielded =
        body.release(getTensors(bodyBlock.getTerminator()->getOperands()),
                     [&](size_t, Chain *chain) { return slotOf.contains(chain); });
    DenseMap<size_t, size_t> movesTo;
    SmallVector<size_t> starts;
    for (auto [i, chain] : llvm::enumerate(yielded)) {
      if (chain->isMovable)
        starts.push_back(i);
      else
        movesTo[slotOf.at(chain)] = i;
    }
    // What the paths from new tensors leave unvisited are plain permutations.
    llvm::append_range(starts, llvm::seq(yielded.size()));

    SmallVector<Ring> rings;
    DenseSet<size_t> visited;
    for (size_t start : starts) {
      Ring ring;
      for (size_t i = start; visited.insert(i).second; i = movesTo.lookup_or(i, start))
        ring.push_back(i);
      if (ring.empty())
        continue;
      Chain *newest = yielded[start], *oldest = slots[ring.back()].inside;
      if (newest->isMovable && ring.size() == 1 && isTiny(newest->bytes) && !isSum(*newest)) {
        body.deliver(newest, *oldest);
      } else if (newest->isMovable && !body.succeed(newest, *oldest)) {
        body.relocate(newest, addBufferArgument(bodyBlock));
        ring.push_back(slots.size());
        slots.push_back({.outside = outer.allocate(newest->bytes), .inside = newest});
      }
      if (ring.size() == 1)
        continue;
      for (auto [i, slot] : llvm::enumerate(ring))
        slots[ring[(i + 1) % ring.size()]].next = slots[slot].inside->buffer;
      rings.push_back(ring);
    }
    return rings;
  }

  void rewrite(BlockPlan &plan, scf::WhileOp loop) {
    Block &before = *loop.getBeforeBody(), &after = *loop.getAfterBody();
    BlockPlan body(after, buffers);
    SmallVector<Slot> slots;
    DenseMap<Value, size_t> slotOf;
    for (auto [init, argument] :
         llvm::zip(getTensors(loop.getInits()), getTensors(before.getArguments()))) {
      Chain *outside = isTiny(getByteSize(init.getType())) ? plan.copy(init) : plan.take(init);
      slotOf[argument] = slots.size();
      slots.push_back({outside, body.adopt(addBufferArgument(after), outside->bytes), argument});
    }

    // What the condition passes on other than a carried tensor has a buffer of its own.
    SmallVector<Value> computed, computedBuffers;
    for (auto [passed, argument, result] :
         llvm::zip(getTensors(loop.getConditionOp().getArgs()), getTensors(after.getArguments()),
                   getTensors(loop.getResults()))) {
      auto found = slotOf.find(getRoot(passed));
      if (found != slotOf.end() && !slots[found->second].result) {
        slots[found->second].result = result;
        body.append(slots[found->second].inside, argument);
      } else {
        computed.push_back(passed);
        computedBuffers.push_back(buffers[argument] = allocateFor(plan, result)->buffer);
      }
    }

    rewriteOps(body);
    SmallVector<Ring> rings = formRings(plan, body, after, slots);
    SmallVector<Value> inits = getScalars(loop.getInits());
    SmallVector<Value> yields = getScalars(after.getTerminator()->getOperands());
    SmallVector<Value> rotating;
    DenseSet<Value> stationary;
    SmallVector<Slot *> copiedOut;
    for (Slot &slot : slots) {
      Value pointer = slot.outside->buffer;
      if (slot.next) {
        inits.push_back(pointer);
        yields.push_back(slot.next);
        pointer = rotating.emplace_back(addBufferArgument(before));
      } else {
        slot.inside->buffer.replaceAllUsesWith(pointer);
        stationary.insert(slot.inside->buffer);
        if (slot.result && isTiny(slot.outside->bytes))
          copiedOut.push_back(&slot);
        else if (slot.result)
          plan.append(slot.outside, slot.result);
      }
      if (slot.argument)
        buffers[slot.argument] = pointer;
    }
    body.finish(yields);
    after.eraseArguments([&](BlockArgument argument) { return stationary.contains(argument); });

    BlockPlan condition = rewriteInto(before, computed, computedBuffers);
    SmallVector<Value> passedOn = getScalars(before.getTerminator()->getOperands());
    passedOn.append(rotating);
    condition.finish(passedOn);
    bindRotated(plan, slots, rings, rebuild(plan.getBuilder(), loop, inits, rotating.size()));
    for (Slot *slot : copiedOut)
      if (!slot->result.use_empty())
        plan.append(plan.copy(*slot->outside), slot->result);
  }

  /// After the loop, a result may be in any buffer of its ring.
  static void bindRotated(BlockPlan &plan, ArrayRef<Slot> slots, ArrayRef<Ring> rings,
                          ValueRange finalPointers) {
    SmallVector<Chain *> finals;
    auto pointer = finalPointers.begin();
    for (const Slot &slot : slots) {
      finals.push_back(slot.next ? plan.adopt(*pointer++, slot.outside->bytes) : nullptr);
      if (slot.next && slot.result)
        plan.append(finals.back(), slot.result);
    }
    for (const Ring &ring : rings)
      plan.keepAlive(llvm::map_to_vector(ring, [&](size_t i) { return slots[i].outside; }),
                     llvm::map_to_vector(ring, [&](size_t i) { return finals[i]; }));
  }

  DenseMap<Value, Value> buffers;
};

} // namespace

static LogicalResult checkIsPlannable(Operation *op) {
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    if (!region.empty())
      llvm::append_range(values, region.getArguments());
  for (Value tensor : getTensors(values))
    if (auto type = dyn_cast<RankedTensorType>(tensor.getType()); !type || !hasKnownExtents(type))
      return op->emitOpError("has a tensor of unknown size: ") << tensor.getType();

  if (auto function = dyn_cast<func::FuncOp>(op)) {
    if (!function.getBody().hasOneBlock() || !getScalars(function.getArguments()).empty() ||
        !getScalars(function.front().getTerminator()->getOperands()).empty())
      return op->emitOpError("must be one block that takes and returns only tensors");
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    if (!llvm::all_of(extract.getIndices(), [](Value i) { return matchPattern(i, m_Constant()); }))
      return op->emitOpError("must have constant indices");
  } else if (!isa<ConstantOp, ReshapeOp, LaunchOp, NativeCallOp, tensor::FromElementsOp,
                  tensor::EmptyOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp, scf::ConditionOp,
                  scf::YieldOp, func::ReturnOp>(op) &&
             (op->getNumRegions() != 0 || llvm::any_of(values, isTensor) ||
              llvm::any_of(op->getOperands(), isTensor))) {
    return op->emitOpError("is not supported outside a kernel");
  }
  return success();
}

namespace {
struct Bufferize : tenon::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    auto check = [](Operation *op) { return WalkResult(checkIsPlannable(op)); };
    if (function.walk<WalkOrder::PreOrder>(check).wasInterrupted())
      return signalPassFailure();
    Bufferizer().rewriteFunction(function);
  }
};
} // namespace
