#include "Core/Rewrites/ExpandSwitches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

void tenon::expandSwitches(Operation *root) {
  root->walk([](scf::IndexSwitchOp op) {
    if (op.getNumResults() == 0)
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Region *otherwise = &op.getDefaultRegion();
    for (auto [value, region] : llvm::zip_equal(op.getCases(), op.getCaseRegions())) {
      Region rest;
      rest.takeBody(*otherwise);
      b.createBlock(otherwise);
      Value isChosen = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, op.getArg(),
                                             arith::ConstantIndexOp::create(b, value));
      auto choice = scf::IfOp::create(b, op.getResultTypes(), isChosen);
      choice.getThenRegion().takeBody(region);
      choice.getElseRegion().takeBody(rest);
      scf::YieldOp::create(b, choice.getResults());
    }
    IRRewriter rewriter(op);
    Operation *yield = otherwise->front().getTerminator();
    rewriter.inlineBlockBefore(&otherwise->front(), op);
    rewriter.replaceOp(op, yield->getOperands());
    rewriter.eraseOp(yield);
  });
}
