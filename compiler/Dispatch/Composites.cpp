#include "Dispatch/Passes.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_DECOMPOSECOMPOSITESPASS
#define GEN_PASS_DEF_RECOMPOSECHLOPASS
#include "Dispatch/Passes.h.inc"

/// Whether `op` bears every mark that StableHLO's serializer gives a real unary CHLO function.
static bool isSerializedChloFunction(stablehlo::CompositeOp op) {
  static constexpr StringRef kFunctions[] = {"chlo.acos",  "chlo.acosh", "chlo.asin", "chlo.asinh",
                                             "chlo.atanh", "chlo.cosh",  "chlo.erf",  "chlo.sinh"};
  DictionaryAttr attributes = op.getCompositeAttributesAttr();
  if (!llvm::is_contained(kFunctions, op.getName()) || op.getVersion() != 1 ||
      (attributes && !attributes.empty()) ||
      !op.getDecomposition().starts_with((op.getName() + ".impl").str()))
    return false;
  if (op->getNumOperands() != 1 || op->getOperandTypes() != op->getResultTypes())
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  return type && isa<FloatType>(type.getElementType());
}

namespace {
struct RecomposeChloPass : impl::RecomposeChloPassBase<RecomposeChloPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](stablehlo::CompositeOp op) {
      if (!isSerializedChloFunction(op))
        return;
      rewriter.setInsertionPoint(op);
      rewriter.replaceOp(op, rewriter.create(op.getLoc(), op.getNameAttr(), op->getOperands(),
                                             op->getResultTypes()));
    });
  }
};

struct DecomposeCompositesPass : impl::DecomposeCompositesPassBase<DecomposeCompositesPass> {
  using Base::Base;

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](stablehlo::CompositeOp op) {
      if (llvm::is_contained(except, op.getName()))
        return;
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<func::CallOp>(op, op.getDecomposition(), op->getResultTypes(),
                                                op->getOperands());
    });
  }
};
} // namespace

void addDispatchPasses(OpPassManager &pm) {
  pm.addPass(createRecomposeChloPass());
  pm.addPass(createDecomposeCompositesPass());
}

} // namespace tenon
