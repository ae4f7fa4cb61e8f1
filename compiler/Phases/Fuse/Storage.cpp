// An op is inlined when computing it at every read is no dearer than storing it once and loading
// it at every read. Users are decided first, so each op knows how often it would be computed.
#include "Phases/Fuse/Storage.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

// Limits on code size, which hold on any machine.
/// The places at which one op is computed again.
static constexpr size_t kMaxCopies = 16;
/// The operands of a concatenate that each have their own code.
static constexpr size_t kMaxPieces = 24;
/// The ops that are inlined into one kernel. An element op counts once more for each
/// `kInstructionsPerOp` that it takes.
static constexpr size_t kMaxKernelOps = 768, kInstructionsPerOp = 4;

/// Stands for the trips of a loop, and for a cost that is never worth paying twice.
static constexpr double kMany = 1e6;

// Where inlining stops.
static constexpr Reason kFusionOff{Reason::Inlining, "fusion-off", "-O0 fuses nothing"};
static constexpr Reason kProductOperand{
    Reason::Inlining, "product-operand",
    "a product reads each element of its operands many times, so it wants them in memory"};
static constexpr Reason kUpdatedLater{Reason::Inlining, "updated-later",
                                      "its operand is updated in place before the reader runs"};
static constexpr Reason kKernelFull{Reason::Inlining, "kernel-full",
                                    "the reader's kernel has reached the limit on code size"};
static constexpr Reason kReadInLoop{
    Reason::Inlining, "read-in-loop",
    "a loop or a branch reads it, and might compute it again on every trip"};
static constexpr Reason kNeededAnyway{
    Reason::Inlining, "needed-in-memory",
    "it must be in memory anyway, as a result, a carry, or an operand of an update or a call"};
static constexpr Reason kManyReaders{Reason::Inlining, "many-readers",
                                     "too many places read it for each to have a copy of its code"};
static constexpr Reason kNestedWindow{
    Reason::Inlining, "nested-window",
    "another window reads it, and each tap of that one would be a copy of its code"};
static constexpr Reason kDearToRepeat{
    Reason::Inlining, "dear-to-repeat",
    "its elements are read several times, and loading them is cheaper than computing them again"};

Value tenon::lookThroughReshapes(Value tensor) {
  while (isa_and_present<stablehlo::ReshapeOp, tenon::ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

static bool canInline(Operation *op) {
  return op && getKernelKind(op) == KernelKind::Loop && op->getNumResults() == 1;
}

/// Whether `op` is a window on what is in memory anyway, and so can be read where it lies.
static bool isWindowOnBuffer(Operation *op) {
  if (!isa<stablehlo::DynamicSliceOp>(op))
    return false;
  Operation *source = lookThroughReshapes(op->getOperand(0)).getDefiningOp();
  return !canInline(source) || source->getBlock() != op->getBlock();
}

/// Whether `op` is a window on the operand of `update` that is either the update's own, or lies
/// wholly beside that.
static bool isSameOrApart(Operation *op, Operation *update) {
  auto slice = dyn_cast<stablehlo::DynamicSliceOp>(op);
  auto root = dyn_cast<stablehlo::DynamicUpdateSliceOp>(update);
  if (!slice || !root || slice.getOperand() != root.getOperand() ||
      slice.getType() != root.getUpdate().getType() || !root.getType().hasStaticShape() ||
      !slice.getType().hasStaticShape())
    return false;
  for (auto [size, extent, from, to] :
       llvm::zip_equal(slice.getSliceSizes(), root.getType().getShape(), slice.getStartIndices(),
                       root.getStartIndices()))
    if (size != 1 && size != extent && from != to)
      return false;
  return true;
}

static bool isViewOfConstant(Operation *op) {
  while (op && isView(op))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_present<tenon::ConstantOp>(op);
}

namespace {
/// One place at which a kernel reads an op.
struct Read {
  /// How many elements it reads there, counting repeats.
  double count = 0;
  /// A contraction reads it, and wants memory behind it.
  bool wantsBuffer = false;
  /// The root is an update, which reads each element for the same position of its window.
  bool isInWindow = false;
};
/// Keyed by the kernel's root and a hash of the index-changing ops on the way. Reads with equal
/// keys ask for the same element, and so share one copy of the code.
using Reads = llvm::MapVector<std::pair<Operation *, size_t>, Read>;

class Decider {
public:
  Decider(Tuning::Memory memory, bool fuse) : memory(memory), fuse(fuse) {}

  Storage run(func::FuncOp function) {
    SmallVector<Operation *> ops;
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      return getKernelKind(op) ? WalkResult::skip() : WalkResult::advance();
    });
    for (Operation *op : ops) {
      if (canInline(op))
        costs[op] = estimateCost(op);
      for (Value target : op->getOperands().take_front(countUpdatedOperands(op))) {
        updaters.try_emplace(lookThroughReshapes(target), op);
        noteInheritance(lookThroughReshapes(target), op);
      }
      if (isa<scf::YieldOp>(op))
        for (Value yielded : op->getOperands())
          noteInheritance(lookThroughReshapes(yielded), op);
    }
    for (Operation *op : llvm::reverse(ops))
      decide(op);
    return std::move(storage);
  }

private:
  double countElements(Value tensor) { return estimate(context.sizeOf(tensor)); }

  /// In instructions, by the level of the memory hierarchy that the tensor fits.
  double getLoadCost(Value tensor) {
    double bytes = countElements(tensor) * getElementBytes(getElementTypeOrSelf(tensor));
    return bytes <= memory.nearCacheBytes  ? memory.nearLoadCost
           : bytes <= memory.farCacheBytes ? memory.farLoadCost
                                           : memory.mainLoadCost;
  }
  double getStoreCost(Value tensor) { return memory.loadsPerStore * getLoadCost(tensor); }

  /// What one more copy of a user has to pay for `operand`.
  double getOperandCost(Value operand) {
    Operation *op = operand.getDefiningOp();
    if (!op || !getKernelKind(op))
      return getLoadCost(operand);
    double cost = costs.lookup_or(op, kMany);
    // A producer's only user can be fused with it, which a second copy would forfeit.
    return op->hasOneUse() ? cost : std::min(cost, getLoadCost(operand) + getStoreCost(operand));
  }

  /// Instructions for one element, with everything that would be inlined into it.
  double estimateCost(Operation *op) {
    if (op->getNumOperands() == 0)
      return isa<stablehlo::IotaOp>(op);
    if (movesData(op)) {
      double cost = getOperandCost(op->getOperand(0));
      if (isa<stablehlo::ConcatenateOp>(op))
        for (Value operand : op->getOperands())
          cost = std::max(cost, getOperandCost(operand));
      // What is read several times over can be stored, and the reads share the price.
      Value source = op->getOperand(0);
      double repeats = countElements(op->getResult(0)) / countElements(source);
      double shared = (getLoadCost(source) + getStoreCost(source)) / repeats;
      return repeats >= 2
                 ? std::min(cost, shared + memory.gatherCost * isa<stablehlo::GatherOp>(op))
                 : cost;
    }
    double cost = accumulates(op) ? 1 : getElementOpCost(op);
    for (Value operand : llvm::SmallSetVector<Value, 4>(llvm::from_range, op->getOperands()))
      cost += getOperandCost(operand);
    return cost * countTerms(op);
  }

  double countTerms(Operation *op) {
    return accumulates(op) ? estimate(product(getTermShape(op, context))) : 1;
  }

  /// A choice takes over the buffer of a tensor that `user`, in a branch, updates or passes on.
  void noteInheritance(Value tensor, Operation *user) {
    Operation *choice = user;
    while (choice->getBlock() != tensor.getParentBlock() &&
           isa<scf::IfOp, scf::IndexSwitchOp>(choice->getParentOp()))
      choice = choice->getParentOp();
    if (choice != user && choice->getBlock() == tensor.getParentBlock() &&
        isa<TensorType>(tensor.getType()))
      heirs.try_emplace(tensor, choice);
  }

  /// Whether inlining `op` would read a buffer during or after its update, and so force a copy.
  bool wouldOutliveOperand(Operation *op, Operation *root) {
    return !isa<stablehlo::ReshapeOp>(op) && llvm::any_of(op->getOperands(), [&](Value operand) {
      if (Operation *heir = heirs.lookup(lookThroughReshapes(operand)))
        if (Operation *reader = heir->getBlock()->findAncestorOpInBlock(*root);
            reader && heir->isBeforeInBlock(reader) &&
            countElements(op->getResult(0)) <= countElements(operand))
          return true;
      Operation *updater = updaters.lookup(lookThroughReshapes(operand));
      Operation *reader = updater ? updater->getBlock()->findAncestorOpInBlock(*root) : nullptr;
      return reader && !reader->isBeforeInBlock(updater);
    });
  }

  /// Whether `op` changes which elements are adjacent, and loops read each of them many times.
  bool repaysTransposing(Operation *op, const Reads &own, double count) {
    auto transpose = dyn_cast<stablehlo::TransposeOp>(op);
    return transpose && !llvm::is_sorted(transpose.getPermutation()) &&
           transpose.getPermutation().back() + 1 != int64_t(transpose.getPermutation().size()) &&
           llvm::none_of(own, [](auto &entry) { return entry.second.wantsBuffer; }) &&
           count >= memory.usesPerCopy * countElements(transpose);
  }

  /// Null if the reads in `own` should compute `op`, which they can.
  const Reason *findReasonToStore(Operation *op, const Reads &own) {
    if (isa<stablehlo::ConstantOp, stablehlo::ReshapeOp>(op))
      return nullptr;
    if (!fuse)
      return &kFusionOff;
    if (op->getNumOperands() == 0)
      return nullptr;

    Value result = op->getResult(0);
    auto bytes = [](Value value) { return getElementBytes(getElementTypeOrSelf(value)); };
    bool widens = isa<stablehlo::ConvertOp>(op) && bytes(op->getOperand(0)) < bytes(result);
    bool servesAsBuffer = isView(op) || widens || isWindowOnBuffer(op);
    double count = 0;
    bool isInLoop = false;
    for (auto [key, read] : own) {
      Operation *root = key.first;
      if (read.wantsBuffer && !servesAsBuffer)
        return &kProductOperand;
      auto staysInWindow = [&](const auto &other) {
        return other.first.first != root || other.second.isInWindow;
      };
      if (isSameOrApart(op, root) && llvm::all_of(own, staysInWindow))
        storage.readInPlace.insert({op, root});
      else if (wouldOutliveOperand(op, root))
        return &kUpdatedLater;
      if (kernelOps[root] > kMaxKernelOps && costs[op] > 0)
        return &kKernelFull;
      // A product's weights are already in the layout that it reads best.
      isInLoop |= root->getBlock() != op->getBlock() && !(read.wantsBuffer && isViewOfConstant(op));
      count += read.count;
    }
    if (!isInLoop && repaysTransposing(op, own, count))
      return &kDearToRepeat;
    if (isView(op))
      return isInLoop && isa<stablehlo::TransposeOp>(op) ? &kReadInLoop : nullptr;
    if (storage.stored.contains(op))
      return &kNeededAnyway;
    if (own.size() > kMaxCopies)
      return &kManyReaders;
    // Only a loop over the result itself walks the operands with a table.
    auto isOwnLoop = [](const auto &entry) {
      return entry.first.second == 0 && getKernelKind(entry.first.first) == KernelKind::Loop;
    };
    if (isa<stablehlo::ConcatenateOp>(op) && op->getNumOperands() > kMaxPieces &&
        !llvm::all_of(own, isOwnLoop))
      return &kKernelFull;
    if (isa<stablehlo::ReduceWindowOp>(op) &&
        llvm::any_of(op->getUsers(), llvm::IsaPred<stablehlo::ReduceWindowOp>))
      return &kNestedWindow;

    double size = countElements(result), cost = costs[op];
    count *= isInLoop ? kMany : 1;
    // These cost what their operand does, which decides for itself.
    if (isa<stablehlo::PadOp, stablehlo::DynamicSliceOp>(op) && count <= kMaxCopies * size)
      return nullptr;
    double ifInlined = count * cost;
    double ifStored = size * (cost + getStoreCost(result)) + count * getLoadCost(result);
    return ifInlined <= ifStored ? nullptr : isInLoop ? &kReadInLoop : &kDearToRepeat;
  }

  /// How many elements of `operand` are read for each element of the result.
  double getReadsPerElement(OpOperand &operand) {
    Operation *op = operand.getOwner();
    double ratio = countElements(operand.get()) / countElements(op->getResult(0));
    if (isa<stablehlo::ConcatenateOp, stablehlo::PadOp>(op) || !canInline(op))
      return isa<stablehlo::ScatterOp>(op) && operand.get() == op->getOperand(op->getNumResults())
                 ? countElements(op->getOperands().back()) / countElements(op->getResult(0))
                 : ratio;
    return operand.getOperandNumber() == 0 ? countTerms(op) : 1;
  }

  void passOn(Operation *op, const Reads &own) {
    for (OpOperand &operand : op->getOpOperands().drop_front(countUpdatedOperands(op))) {
      Operation *producer = operand.get().getDefiningOp();
      if (!producer || !getKernelKind(producer))
        continue;
      for (auto [key, read] : own) {
        if (!stablehlo::isElementOp(op))
          key.second = llvm::hash_combine(key.second, &operand);
        Read &passed = reads[producer][key];
        passed.count = read.count * getReadsPerElement(operand);
        passed.wantsBuffer |= read.wantsBuffer;
        passed.isInWindow =
            isa<stablehlo::DynamicUpdateSliceOp>(op)
                ? operand.getOperandNumber() == 1
                : read.isInWindow && (stablehlo::isElementOp(op) || isa<stablehlo::ReshapeOp>(op));
      }
    }
  }

  void decide(Operation *op) {
    std::optional<KernelKind> kind = getKernelKind(op);
    size_t inMemory = kind ? countUpdatedOperands(op) : op->getNumOperands();
    Reads own = std::move(reads[op]);
    reads.erase(op);
    bool mayInline = !own.empty() && canInline(op);
    const Reason *reason = mayInline ? findReasonToStore(op, own) : nullptr;
    if (reason)
      storage.reasons[op] = reason;
    if (mayInline && !reason) {
      storage.inlined.insert(op);
      for (auto &[key, read] : own)
        kernelOps[key.first] +=
            stablehlo::isElementOp(op) ? 1 + getElementOpCost(op) / kInstructionsPerOp : 1;
      passOn(op, own);
    } else if (!own.empty()) {
      storage.stored.insert(op);
    }
    if (kind && !storage.stored.contains(op))
      return;

    for (Value operand : op->getOperands().take_front(inMemory))
      if (Operation *producer = operand.getDefiningOp(); producer && getKernelKind(producer))
        storage.stored.insert(producer);
    if (kind) {
      Reads whole;
      whole[{op, 0}] = {countElements(op->getResult(0)), kind == KernelKind::Contraction};
      passOn(op, whole);
    }
  }

  Tuning::Memory memory;
  bool fuse;
  IndexContext context;
  Storage storage;
  DenseMap<Operation *, double> costs;
  DenseMap<Operation *, Reads> reads;
  DenseMap<Operation *, size_t> kernelOps;
  /// The first op that updates each tensor, and the first choice that takes over its buffer.
  DenseMap<Value, Operation *> updaters, heirs;
};
} // namespace

Storage Storage::decide(func::FuncOp function, const Tuning &tuning, bool fuse) {
  return Decider(tuning.memory, fuse).run(function);
}
