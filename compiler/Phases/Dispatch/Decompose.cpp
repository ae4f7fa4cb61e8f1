#include "Core/Ops/Locations.h"
#include "Phases/Dispatch/Passes.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_DECOMPOSECOMPOSITESPASS
#include "Phases/Dispatch/Passes.h.inc"

void decompose(stablehlo::CompositeOp op, RewriterBase &rewriter) {
  rewriter.setInsertionPoint(op);
  // Inlining hands the name on to the decomposition's ops, for messages and profiles.
  auto loc = NameLoc::get(rewriter.getStringAttr(kCompositePrefix + op.getName()), op.getLoc());
  rewriter.replaceOp(op, func::CallOp::create(rewriter, loc, op.getDecomposition(),
                                              op->getResultTypes(), op->getOperands()));
}

namespace {
struct DecomposeCompositesPass : impl::DecomposeCompositesPassBase<DecomposeCompositesPass> {
  using Base::Base;

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](stablehlo::CompositeOp op) {
      if (!llvm::is_contained(except, op.getName()))
        decompose(op, rewriter);
    });
  }
};
} // namespace

} // namespace tenon
