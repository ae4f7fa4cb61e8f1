#include "Core/Ops/LoopMarks.h"
#include "Phases/Fuse/Passes.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tenon {
#define GEN_PASS_DEF_CONTROLFLOWTOSCFPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static Value extract(IRRewriter &rewriter, Value scalar) {
  return tensor::ExtractOp::create(rewriter, scalar.getLoc(), scalar, ValueRange());
}

static void moveBody(IRRewriter &rewriter, Region &from, Region &to) {
  to.takeBody(from);
  Operation *end = to.front().getTerminator();
  rewriter.setInsertionPoint(end);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(end, end->getOperands());
}

static Operation *convert(IRRewriter &rewriter, stablehlo::WhileOp op) {
  auto loop = scf::WhileOp::create(rewriter, op.getLoc(), op.getResultTypes(), op.getOperands());
  if (Attribute trips = op->getDiscardableAttr(kIndependentAttrName))
    loop->setDiscardableAttr(kIndependentAttrName, trips);
  moveBody(rewriter, op.getBody(), loop.getAfter());
  loop.getBefore().takeBody(op.getCond());
  Operation *end = loop.getBeforeBody()->getTerminator();
  rewriter.setInsertionPoint(end);
  rewriter.replaceOpWithNewOp<scf::ConditionOp>(end, extract(rewriter, end->getOperand(0)),
                                                loop.getBeforeArguments());
  return loop;
}

static Operation *convert(IRRewriter &rewriter, stablehlo::IfOp op) {
  auto branch = scf::IfOp::create(rewriter, op.getLoc(), op.getResultTypes(),
                                  extract(rewriter, op.getPred()));
  moveBody(rewriter, op.getTrueBranch(), branch.getThenRegion());
  moveBody(rewriter, op.getFalseBranch(), branch.getElseRegion());
  return branch;
}

static Operation *convert(IRRewriter &rewriter, stablehlo::CaseOp op) {
  Value index = arith::IndexCastOp::create(rewriter, op.getLoc(), rewriter.getIndexType(),
                                           extract(rewriter, op.getIndex()));
  // The last branch also takes every index that is out of range.
  auto cases = llvm::to_vector(llvm::seq<int64_t>(op.getBranches().size() - 1));
  auto branch = scf::IndexSwitchOp::create(rewriter, op.getLoc(), op.getResultTypes(), index, cases,
                                           cases.size());
  for (auto [from, to] : llvm::zip(op.getBranches(), branch.getCaseRegions()))
    moveBody(rewriter, from, to);
  moveBody(rewriter, op.getBranches().back(), branch.getDefaultRegion());
  return branch;
}

namespace {
struct ControlFlowToScf : tenon::impl::ControlFlowToScfPassBase<ControlFlowToScf> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      TypeSwitch<Operation *>(op).Case<stablehlo::WhileOp, stablehlo::IfOp, stablehlo::CaseOp>(
          [&](auto control) {
            rewriter.setInsertionPoint(op);
            rewriter.replaceOp(op, convert(rewriter, control));
          });
    });
  }
};
} // namespace
