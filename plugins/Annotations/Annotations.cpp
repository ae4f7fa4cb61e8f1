// Custom calls that steer XLA's placement, layouts, schedule or dead-code removal, and compute
// nothing.
#include "Shipped.h"

using namespace mlir;
using namespace tenon;

static LogicalResult forwardOperands(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  // With symbolic shapes, JAX appends each result's shape to the operands.
  ValueRange values = op.getInputs();
  if (op->hasAttr("indices_of_shape_operands"))
    values = values.take_front(op->getNumResults());
  if (!llvm::equal(values.getTypes(), op->getResultTypes()))
    return rewriter.notifyMatchFailure(op, "its results do not have the types of its operands");
  rewriter.replaceOp(op, values);
  return success();
}

static LogicalResult eraseSink(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  if (op->getNumResults() != 0)
    return rewriter.notifyMatchFailure(op, "it has results");
  rewriter.eraseOp(op);
  return success();
}

/// `jax.lax.empty`, whose elements may be anything.
static LogicalResult allocateZeros(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  auto type = op->getNumResults() == 1 ? dyn_cast<RankedTensorType>(op.getType(0)) : nullptr;
  if (!type || !type.hasStaticShape() || op->getNumOperands() != 0)
    return rewriter.notifyMatchFailure(op, "it expects no operands and one static result");
  Location loc = op.getLoc();
  Value zeros = stablehlo::ConstantOp::create(
      rewriter, loc, DenseElementsAttr::get(type.clone(rewriter.getI1Type()), false));
  rewriter.replaceOpWithNewOp<stablehlo::ConvertOp>(op, type, zeros);
  return success();
}

// These are lowerings because JAX marks some of them as effects, only to keep XLA off them.
LogicalResult tenon::registerAnnotationHandlers(TargetRegistry &registry) {
  for (StringRef name :
       {"Sharding", "annotate_device_placement", "LayoutConstraint", "SPMDFullToShardShape",
        "SPMDShardToFullShape", "xla.sdy.FuncResultSharding", "xla.sdy.GlobalToLocalShape",
        "xla.sdy.LocalToGlobalShape"})
    if (failed(registry.addLowering(name, forwardOperands)))
      return failure();
  for (StringRef name : {"control_dep", "dce_sink", "xla.sdy.ShardingGroup"})
    if (failed(registry.addLowering(name, eraseSink)))
      return failure();
  return registry.addLowering("AllocateBuffer", allocateZeros);
}
