// Custom calls that steer XLA's placement, layouts or dead-code removal, and compute nothing.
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

// These are lowerings because JAX marks some of them as effects, only to keep XLA off them.
LogicalResult tenon::registerAnnotationHandlers(TargetRegistry &registry) {
  for (StringRef name : {"Sharding", "annotate_device_placement", "LayoutConstraint"})
    if (failed(registry.addLowering(name, forwardOperands)))
      return failure();
  return registry.addLowering("dce_sink", eraseSink);
}
