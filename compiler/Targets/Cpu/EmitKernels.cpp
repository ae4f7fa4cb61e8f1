#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/LoopMarks.h"
#include "Core/Ops/Steering.h"
#include "Targets/Cpu/Contraction/Contraction.h"
#include "Targets/Cpu/Emitters.h"
#include "Targets/Cpu/Fourier/Fourier.h"
#include "Targets/Cpu/Loops/Stages.h"
#include "Targets/Cpu/Passes.h"
#include "Targets/Cpu/Sort/SortStage.h"
#include "Targets/Cpu/Tuning.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tenon {
#define GEN_PASS_DEF_EMITKERNELSPASS
#include "Targets/Cpu/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static constexpr Reason kKeptUnfused{Reason::Merging, "kept-unfused",
                                     "a rule keeps this op unfused"};

static void emitContractionStage(Evaluator &b, const Stage &stage) {
  Operation &op =
      *llvm::find_if(*stage.body, llvm::IsaPred<stablehlo::DotGeneralOp, stablehlo::ConvolutionOp>);
  if (stage.optimize && succeeded(emitContraction(b, stage, &op)))
    return;
  if (TileSizes::of(&op))
    emitWarning(op.getLoc()) << "the tile sizes of this '" << op.getName() << "' have no effect: "
                             << (stage.optimize ? "its types or its window need" : "-O0 emits")
                             << " plain loops";
  emitLoopStage(b, stage);
}

void tenon::emitStage(Evaluator &b, const Stage &stage, KernelKind kind) {
  switch (kind) {
  case KernelKind::Loop:
    return emitLoopStage(b, stage);
  case KernelKind::Reduce:
    return emitReduceStage(b, stage);
  case KernelKind::Contraction:
    return emitContractionStage(b, stage);
  case KernelKind::Scatter:
    return emitScatterStage(b, stage);
  case KernelKind::Scan:
    return emitScanStage(b, stage);
  case KernelKind::Sort:
    return emitSortStage(b, stage);
  case KernelKind::Fourier:
    return emitFourierStage(b, stage);
  case KernelKind::Row:
  case KernelKind::Foreign:
    failInternally(b.getLoc(), "only a whole kernel to have this kind");
  }
}

/// Upstream's passes, run between the phases, take the constants out of reducers.
static void returnConstantsToReducers(KernelOp kernel) {
  kernel.walk([](stablehlo::ConstantOp constant) {
    for (OpOperand &use : llvm::make_early_inc_range(constant->getUses()))
      if (Block *reducer = use.getOwner()->getBlock(); reducer != constant->getBlock())
        use.set(OpBuilder::atBlockBegin(reducer).clone(*constant)->getResult(0));
    if (constant->use_empty())
      constant.erase();
  });
}

static WalkResult checkLength(DftOp op) {
  const Tuning::Fourier &limits = kCpuTuning.fourier;
  if (op.getLength() <= limits.maxPoints)
    return success();
  return op.emitOpError("expected a length of 1 to ")
         << limits.maxPoints << ", found " << op.getLength();
}

/// `overlapping` lists the pointers that some launch passes one buffer for.
static void emitKernel(KernelOp kernel, const Processor &target, Stage stage,
                       const DenseSet<int32_t> &overlapping, Observer *observer) {
  Evaluator b(kernel.getLoc(), target);
  b.observer = observer;
  b.setInsertionPoint(kernel);
  Block *body = kernel.getBody();
  ValueRange results = body->back().getOperands();
  size_t updates = countUpdatedOperands(results.front().getDefiningOp());

  SmallVector<Type> pointers(body->getNumArguments() + results.size() - updates,
                             LLVM::LLVMPointerType::get(b.getContext()));
  auto function = func::FuncOp::create(b, kernel.getSymName(), b.getFunctionType(pointers, {}));
  function.setPrivate();
  for (unsigned number = 0; number < pointers.size(); ++number)
    if (!overlapping.contains(number))
      function.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
  stage.isInPlace = !overlapping.empty();
  b.setInsertionPointToStart(function.addEntryBlock());

  for (BlockArgument argument : body->getArguments())
    b.bind(argument, {function.getArgument(argument.getArgNumber())});
  stage.body = body;
  for (auto [number, result] : llvm::enumerate(results)) {
    size_t position = number < updates ? number : body->getNumArguments() + number - updates;
    stage.outputs.push_back({result, {function.getArgument(position)}});
  }

  if (std::optional<AffineMap> rows = kernel.getRows())
    emitRowKernel(b, stage, b.indices.fromExtent(rows->getResult(0)));
  else
    emitStage(b, stage, kernel.getKind());
  func::ReturnOp::create(b);
  if (observer) {
    if (results.front().getDefiningOp()->getDiscardableAttr(kUnfusedAttrName))
      b.decline(kKeptUnfused);
    observer->finish(b.schedules.getArrayRef());
  }
  if (!b.schedules.empty())
    function->setDiscardableAttr("tenon.schedules", b.getStrArrayAttr(b.schedules.getArrayRef()));
}

namespace {
struct EmitKernels : tenon::impl::EmitKernelsPassBase<EmitKernels> {
  using Base::Base;

  void runOnOperation() override {
    llvm::Expected<Processor> target = Processor::get(cpu, triple);
    if (!target) {
      emitError(getOperation().getLoc(), llvm::toString(target.takeError()));
      return signalPassFailure();
    }
    DenseMap<StringRef, DenseSet<int32_t>> overlapping;
    DenseSet<StringRef> repeated;
    getOperation().walk([&](RunOp run) {
      if (run->getParentOfType<scf::WhileOp>())
        repeated.insert(run.getKernel());
      if (auto operands = run->getAttrOfType<DenseI32ArrayAttr>(kInPlaceAttrName))
        overlapping[run.getKernel()].insert_range(operands.asArrayRef());
    });
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<KernelOp>())) {
      if (kernel.getKind() == KernelKind::Foreign)
        continue;
      if (kernel.walk(checkLength).wasInterrupted())
        return signalPassFailure();
      returnConstantsToReducers(kernel);
      std::optional<Observer> observer;
      if (log)
        observer.emplace(log->kernels[kernel.getSymName()]);
      emitKernel(kernel, *target,
                 {.optimize = optimize,
                  .inexactConvolutions = inexactConvolutions,
                  .isRepeated = repeated.contains(kernel.getSymName())},
                 overlapping[kernel.getSymName()], observer ? &*observer : nullptr);
      kernel.erase();
    }
  }

  KernelLog *log = nullptr;
};
} // namespace

std::unique_ptr<Pass> tenon::createEmitKernelsPass(EmitKernelsPassOptions options, KernelLog *log) {
  auto pass = std::make_unique<EmitKernels>(std::move(options));
  pass->log = log;
  return pass;
}
