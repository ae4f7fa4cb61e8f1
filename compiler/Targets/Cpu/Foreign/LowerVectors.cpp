// The later phases know vectors of one dimension, as Tenon's own emitter makes them.
#include "Targets/Cpu/Foreign/Foreign.h"

#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Dialect/Vector/Utils/VectorUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::vector;

namespace {
/// Computes a row at a time, and a vector without dimensions as a scalar.
struct UnrollElementwise : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto type = op->getNumResults() == 1 ? dyn_cast<VectorType>(op->getResultTypes()[0]) : nullptr;
    if (!type || type.getRank() == 1)
      return failure();
    auto compute = [&](Type part, ArrayRef<int64_t> position) -> Value {
      SmallVector<Value> operands(op->getOperands());
      for (Value &operand : operands)
        if (isa<VectorType>(operand.getType()))
          operand = ExtractOp::create(rewriter, op->getLoc(), operand, position);
      Operation *copy = rewriter.clone(*op);
      copy->setOperands(operands);
      copy->getResult(0).setType(part);
      return copy->getResult(0);
    };
    if (type.getRank() != 0)
      return unrollVectorOp(op, rewriter, [&](auto &, Location, VectorType row, int64_t number) {
        return compute(row, number);
      });
    rewriter.replaceOpWithNewOp<BroadcastOp>(op, type, compute(type.getElementType(), {}));
    return success();
  }
};
} // namespace

static void addContractionForming(RewritePatternSet &patterns) {
  populateVectorTransferPermutationMapLoweringPatterns(patterns);
  populateVectorReductionToContractPatterns(patterns);
}

/// Outer products keep the accumulators in vectors, and become fused multiply-adds.
static void addArithmeticLowering(RewritePatternSet &patterns) {
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::OuterProduct);
  populateVectorMultiReductionLoweringPatterns(patterns,
                                               VectorMultiReductionLowering::InnerParallel);
  populateVectorScanLoweringPatterns(patterns);
  populateVectorGatherLoweringPatterns(patterns);
  populateVectorGatherToConditionalLoadPatterns(patterns);
}

static void addTransferUnrolling(RewritePatternSet &patterns) {
  populateVectorTransferPermutationMapLoweringPatterns(patterns);
  populateVectorToSCFConversionPatterns(patterns, VectorTransferToSCFOptions().enableFullUnroll());
}

static void addRowLowering(RewritePatternSet &patterns) {
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorMaskMaterializationPatterns(patterns, /*force32BitVectorIndices=*/false);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorFromElementsUnrollPatterns(patterns);
  populateVectorToElementsUnrollPatterns(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorTransposeLoweringPatterns(patterns, VectorTransposeLowering::EltWise);
  patterns.add<UnrollElementwise>(patterns.getContext());
}

using Stage = void (*)(RewritePatternSet &);

static LogicalResult applyStages(func::FuncOp function, ArrayRef<Stage> stages) {
  auto findVector = [](Operation *op) {
    return WalkResult(failure(llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>)));
  };
  if (!function.walk(findVector).wasInterrupted())
    return success();
  for (Stage add : stages) {
    RewritePatternSet patterns(function.getContext());
    add(patterns);
    if (failed(applyPatternsGreedily(function, std::move(patterns))))
      return emitError(function.getLoc(), "cannot lower the vector ops of a foreign kernel");
  }
  return success();
}

LogicalResult tenon::unwrapMaskedTransfers(func::FuncOp function) {
  return applyStages(function, {[](RewritePatternSet &patterns) {
                       populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
                     }});
}

LogicalResult tenon::lowerVectors(func::FuncOp function) {
  return applyStages(function, {addContractionForming, addArithmeticLowering, addTransferUnrolling,
                                addRowLowering});
}
