#include "tenon/Plugin.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tenon;

/// Whether `op` maps one f32 tensor of static shape to another like it.
static bool isUnaryOnF32(Operation *op) {
  if (op->getNumOperands() != 1 || op->getOperandTypes() != op->getResultTypes())
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  return type && type.hasStaticShape() && type.getElementType().isF32();
}

/// The composite `example.sigmoid` becomes one StableHLO op.
static LogicalResult rewriteSigmoid(stablehlo::CompositeOp op, PatternRewriter &rewriter) {
  if (!isUnaryOnF32(op))
    return rewriter.notifyMatchFailure(op, "it takes one f32 tensor of static shape");
  rewriter.replaceOpWithNewOp<stablehlo::LogisticOp>(op, op.getOperand(0));
  return success();
}

/// The custom call `example.scale` multiplies by its attribute `factor`, in MLIR's `arith`.
static LogicalResult rewriteScale(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  auto config = dyn_cast_if_present<DictionaryAttr>(op.getBackendConfigAttr());
  auto factor = config ? config.getAs<FloatAttr>("factor") : nullptr;
  if (!isUnaryOnF32(op) || !factor || !factor.getType().isF32())
    return rewriter.notifyMatchFailure(op, "it takes one f32 tensor and an f32 factor");
  auto factors = DenseElementsAttr::get(cast<ShapedType>(op.getType(0)), factor.getValue());
  Value constant = arith::ConstantOp::create(rewriter, op.getLoc(), factors);
  rewriter.replaceOpWithNewOp<arith::MulFOp>(op, op.getOperand(0), constant);
  return success();
}

static LogicalResult registerHandlers(TargetRegistry &registry) {
  auto addArith = [](DialectRegistry &dialects) { dialects.insert<arith::ArithDialect>(); };
  return success(succeeded(registry.addComposite("example.sigmoid", 1, rewriteSigmoid)) &&
                 succeeded(registry.addCustomCall("example.scale", rewriteScale, addArith)));
}

TENON_PLUGIN(registerHandlers);
