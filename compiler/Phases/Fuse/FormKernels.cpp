#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"
#include "Core/Ops/LoopMarks.h"
#include "Phases/Fuse/Outlining.h"
#include "Phases/Fuse/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tenon {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// Only a splat becomes part of a kernel's code; other constants are data in the library.
static void separateDataConstants(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](stablehlo::ConstantOp op) {
    ElementsAttr value = op.getValue();
    if (isa<SplatElementsAttr>(value) && !value.empty())
      return;
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<tenon::ConstantOp>(op, value);
  });
}

static bool isFill(Value tensor) {
  if (auto broadcast = tensor.getDefiningOp<stablehlo::BroadcastInDimOp>())
    return broadcast.getOperand().getType().getRank() == 0;
  return tensor.getDefiningOp<stablehlo::ConstantOp>();
}

/// Whether `use` starts a loop's carry, of which the loop leaves nothing. A loop over blocks of
/// lanes hands its carry to the loop inside it.
static bool isOverwritten(OpOperand &use) {
  auto loop = dyn_cast<scf::WhileOp>(use.getOwner());
  if (!loop || loop.getInits().getTypes() != loop.getResultTypes())
    return false;
  Value carry = loop.getAfterArguments()[use.getOperandNumber()];
  return !carry.use_empty() && llvm::all_of(carry.getUses(), [&](OpOperand &next) {
    return next.getOwner()->hasAttr(kOverwritesAttrName)
               ? next.getOperandNumber() == 0
               : loop->hasAttr(kIndependentAttrName) && isOverwritten(next);
  });
}

/// Prepares the operands that must be in memory: a reshape only renames a buffer, and a buffer
/// that will be overwritten is cheaper to fill anew than to copy, if it needs filling at all.
static void prepareBuffers(func::FuncOp function) {
  function.getBody().walk<WalkOrder::PreOrder>([](Operation *op) {
    bool isKernel = getKernelKind(op).has_value();
    OpBuilder b(op);
    size_t count = isKernel ? countUpdatedOperands(op) : op->getNumOperands();
    for (OpOperand &operand : op->getOpOperands().take_front(count)) {
      Value original = operand.get(), base = original;
      while (auto reshape = base.getDefiningOp<stablehlo::ReshapeOp>())
        base = reshape.getOperand();
      if (isFill(base) && isOverwritten(operand))
        base = tensor::EmptyOp::create(b, base.getLoc(), base.getType(), ValueRange());
      else if (isFill(base) && (isKernel || isa<scf::WhileOp, scf::YieldOp, func::ReturnOp>(op)))
        base = b.clone(*base.getDefiningOp())->getResult(0);
      if (base.getType() != original.getType())
        base = tenon::ReshapeOp::create(b, original.getLoc(), original.getType(), base);
      operand.set(base);
    }
    return isKernel ? WalkResult::skip() : WalkResult::advance();
  });
}

namespace {
class KernelFormer {
public:
  KernelFormer(func::FuncOp function, const Tuning &tuning, bool fuse, KernelLog *log)
      : fuse(fuse), storage(Storage::decide(function, tuning, fuse)), grouper(storage, tuning),
        outliner(function, storage, log) {}

  /// Inner blocks go first, so that what they read of the outer one is plain to see.
  void run(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        for (Operation &nested : block)
          if (!getKernelKind(&nested))
            run(&nested);
        outliner.rewrite(block, groupBlock(block, storage, grouper, fuse));
      }
  }

private:
  bool fuse;
  Storage storage;
  Grouper grouper;
  Outliner outliner;
};

struct FormKernels : tenon::impl::FormKernelsPassBase<FormKernels> {
  FormKernels(const Tuning &tuning, FormKernelsPassOptions options, KernelLog *log)
      : Base(options), tuning(tuning), log(log) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<TenonDialect, tensor::TensorDialect>();
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      separateDataConstants(function);
      prepareBuffers(function);
      KernelFormer(function, tuning, fuse, log).run(function);
    }
  }

  Tuning tuning;
  KernelLog *log;
};
} // namespace

std::unique_ptr<Pass> tenon::createFormKernelsPass(const Tuning &tuning,
                                                   FormKernelsPassOptions options, KernelLog *log) {
  return std::make_unique<FormKernels>(tuning, options, log);
}
