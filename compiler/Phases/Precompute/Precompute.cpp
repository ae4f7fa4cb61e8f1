// A weight is a constant that is too large for the peepholes. The values that follow from weights
// and that the rest of the program reads are stored in their place, unless that takes more room.
//
// Work is left to each call where:
// - an op reads an argument, is no kernel's op, or has a region that captures a value;
// - its result is dynamic, empty, larger than kMostBytes, or has elements of part of a byte;
// - it is a view other than a transpose, or a loop whose result outgrows the weights in it;
// - its family would grow by more than `Family::fits` allows;
// - the families that remain hold less than kLeastBytes in all.
#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Precompute/Evaluate.h"
#include "Phases/Precompute/Panels.h"
#include "Phases/Precompute/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_PRECOMPUTEPASS
#include "Phases/Precompute/Passes.h.inc"

/// Less than this does not repay compiling a second program.
constexpr int64_t kLeastBytes = 32 << 10;
/// No memory holds more, and sums of such sizes do not overflow.
constexpr int64_t kMostBytes = int64_t(1) << 44;
/// Limits on a library's size: a family may grow by one part in this many, and by kSlackBytes.
constexpr int64_t kGrowthDivisor = 4;
constexpr int64_t kSlackBytes = 16 << 10;

static int64_t countBytes(Value tensor) {
  return cast<AffineConstantExpr>(getByteSize(tensor.getType())).getValue();
}

static bool isWeight(Value value) { return !getStoredBytes(value).empty(); }

namespace {

/// Weights that meet in some op, and what becomes of them.
struct Family {
  struct Packing {
    Panels panels;
    SmallVector<OpOperand *> uses;
  };

  /// An embedding that is also a product's operand would be stored twice, and fails this.
  bool fits() const {
    int64_t after = 0;
    for (Value value : stored)
      after += countBytes(value);
    for (const Packing &packing : packings)
      after += packing.panels.countBytes();
    return after <= weightBytes + weightBytes / kGrowthDivisor + kSlackBytes;
  }

  bool hasWork() const { return !packings.empty() || !llvm::all_of(stored, isWeight); }

  /// The size of its weights as they came.
  int64_t weightBytes = 0;
  /// The values that become constants as they are, and those that become panels.
  SetVector<Value> stored;
  SmallVector<Packing, 1> packings;
};

class Precomputer {
public:
  Precomputer(HostCompiler compile, WeightLayout layout) : compile(compile), layout(layout) {}

  LogicalResult run(func::FuncOp function) {
    SmallVector<OpOperand *> uses;
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isKnown(op))
        addKnown(op);
      else
        for (OpOperand &use : op->getOpOperands())
          if (sourceBytes.lookup(use.get()) != 0)
            uses.push_back(&use);
      return getKernelKind(op) ? WalkResult::skip() : WalkResult::advance();
    });
    for (OpOperand *use : uses)
      plan(*use);
    for (Operation *op : known)
      if (isWeight(op->getResult(0)))
        getFamily(op->getResult(0)).weightBytes += countBytes(op->getResult(0));

    families.remove_if([](auto &entry) { return !entry.second.hasWork() || !entry.second.fits(); });
    int64_t total = 0;
    for (const Family &family : llvm::make_second_range(families))
      total += family.weightBytes;
    return total < kLeastBytes ? success() : replace(function);
  }

private:
  /// Whether the results of `op` follow from constants, and can be computed and stored.
  bool isKnown(Operation *op) const {
    if (auto constant = dyn_cast<stablehlo::ConstantOp>(op))
      return isWeight(constant) || isa<DenseElementsAttr>(constant.getValue());
    auto isPlain = [](Value result) {
      return isStatic(result) && canEvaluate(result.getType()) && countBytes(result) > 0 &&
             countBytes(result) <= kMostBytes;
    };
    if (!getKernelKind(op) || !llvm::all_of(op->getResults(), isPlain) ||
        !llvm::all_of(op->getOperands(), [&](Value in) { return sourceBytes.contains(in); }))
      return false;
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    return captured.empty();
  }

  void addKnown(Operation *op) {
    known.push_back(op);
    int64_t bytes = getStoredBytes(op->getResult(0)).size();
    relatives.insert(op);
    for (Value operand : SetVector<Value>(llvm::from_range, op->getOperands())) {
      bytes = std::min(bytes + sourceBytes.at(operand), kMostBytes);
      // Scalars such as an epsilon meet everything.
      if (sourceBytes.at(operand) != 0 && !isSmall(operand))
        relatives.unionSets(op, operand.getDefiningOp());
    }
    for (Value result : op->getResults())
      sourceBytes[result] = bytes;
  }

  Family &getFamily(Value value) {
    return families[relatives.getLeaderValue(value.getDefiningOp())];
  }

  bool grows(Value value) const { return countBytes(value) > sourceBytes.at(value); }

  /// `use` reads a known value from an op that is not known. Packs that value, or else stores it.
  void plan(OpOperand &use) {
    std::optional<Panels> panels = Panels::find(use, layout);
    if (!panels || grows(panels->getSource()) || !canEvaluate(panels->getSource().getType()))
      return store(use.get());
    auto &packings = getFamily(panels->getSource()).packings;
    auto *same = llvm::find_if(packings, [&](auto &other) { return other.panels == *panels; });
    (same == packings.end() ? packings.emplace_back(*panels) : *same).uses.push_back(&use);
  }

  /// Chooses what to store for the sake of `wanted`. Views, and element ops that widen, are left to
  /// the kernels that read them.
  void store(Value wanted) {
    for (SmallVector<Value> pending = {wanted}; !pending.empty();) {
      Value value = pending.pop_back_val();
      if (sourceBytes.at(value) == 0 || !visited.insert(value).second)
        continue;
      Operation *op = value.getDefiningOp();
      if ((isView(op) && !isa<stablehlo::TransposeOp>(op)) ||
          (grows(value) && getKernelKind(op) == KernelKind::Loop))
        llvm::append_range(pending, op->getOperands());
      else
        getFamily(value).stored.insert(value);
    }
  }

  /// Builds the ops that pack, evaluates all that is to be stored at once, and puts constants
  /// there.
  LogicalResult replace(func::FuncOp function) {
    OpBuilder builder(function.getContext());
    SmallVector<Value> values;
    for (Family &family : llvm::make_second_range(families)) {
      llvm::append_range(values, llvm::make_filter_range(family.stored, std::not_fn(isWeight)));
      for (auto &[panels, uses] : family.packings) {
        TensorBuilder after(builder, panels.getSource().getDefiningOp()->getNextNode());
        Value packed = values.emplace_back(panels.pack(after));
        for (OpOperand *use : uses)
          panels.supply(*use, packed);
      }
    }
    FailureOr<SmallVector<DenseElementsAttr>> contents = evaluate(values, compile);
    if (failed(contents))
      return failure();
    builder.setInsertionPointToStart(&function.front());
    for (auto [value, content] : llvm::zip_equal(values, *contents))
      value.replaceAllUsesWith(stablehlo::ConstantOp::create(builder, value.getLoc(), content));
    return success();
  }

  HostCompiler compile;
  WeightLayout layout;
  /// For each value that follows from constants, about how many bytes of weights go into it.
  DenseMap<Value, int64_t> sourceBytes;
  SmallVector<Operation *> known;
  llvm::EquivalenceClasses<Operation *> relatives;
  llvm::MapVector<Operation *, Family> families;
  DenseSet<Value> visited;
};

struct PrecomputePass : impl::PrecomputePassBase<PrecomputePass> {
  PrecomputePass(HostCompiler compile, WeightLayout layout) : compile(compile), layout(layout) {}

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(Precomputer(compile, layout).run(function)))
        return signalPassFailure();
  }

  HostCompiler compile;
  WeightLayout layout;
};

} // namespace

std::unique_ptr<Pass> createPrecomputePass(HostCompiler compile, WeightLayout layout) {
  return std::make_unique<PrecomputePass>(compile, layout);
}

} // namespace tenon
