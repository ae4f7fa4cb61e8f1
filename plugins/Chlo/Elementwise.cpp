// A portable artifact has no CHLO ops, so the serializer wraps them in composites. Tenon's own
// versions of the real elementwise ones are faster than those decompositions.
#include "Chlo/Handlers.h"
#include "Shipped.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tenon;

LogicalResult tenon::replaceVerified(Operation *op, StringRef name, PatternRewriter &rewriter,
                                     ArrayRef<NamedAttribute> attributes) {
  Operation *restored = rewriter.create(op->getLoc(), rewriter.getStringAttr(name),
                                        op->getOperands(), op->getResultTypes(), attributes);
  if (failed(verify(restored)))
    return failure();
  rewriter.replaceOp(op, restored);
  return success();
}

template <unsigned Arity, typename Element>
static LogicalResult restore(stablehlo::CompositeOp op, PatternRewriter &rewriter) {
  DictionaryAttr attributes = op.getCompositeAttributesAttr();
  if ((attributes && !attributes.empty()) || !isFromSerializer(op))
    return rewriter.notifyMatchFailure(op, "it is not as StableHLO's serializer writes it");
  if (op->getNumOperands() != Arity || op->getNumResults() != 1)
    return rewriter.notifyMatchFailure(op, "it has the wrong number of operands or results");
  Type type = op->getResult(0).getType();
  if (!isa<RankedTensorType>(type) || llvm::count(op->getOperandTypes(), type) != Arity)
    return rewriter.notifyMatchFailure(op, "its operands and result are not tensors of one type");
  if (Type element = getElementTypeOrSelf(type); !isa<Element>(element) || element.isInteger(1))
    return rewriter.notifyMatchFailure(
        op, [&](Diagnostic &reason) { reason << "it is not for elements of type " << element; });
  rewriter.replaceOp(op, rewriter.create(op.getLoc(), op.getNameAttr(), op->getOperands(), type));
  return success();
}

/// Older artifacts hold the same ops as custom calls, under their names in XLA's own dialect.
static LogicalResult restoreCall(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  return replaceVerified(op, ("chlo." + op.getCallTargetName().split('.').second).str(), rewriter);
}

/// JAX calls kernels of jaxlib for these two. With symbolic shapes, it appends the result's shape.
template <typename Op>
static LogicalResult replaceKernel(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  auto type = op->getNumResults() == 1 ? dyn_cast<RankedTensorType>(op.getType(0)) : nullptr;
  if (!type || !isa<FloatType>(type.getElementType()) ||
      op->getNumOperands() != 1 + op->hasAttr("indices_of_shape_operands") ||
      op->getOperand(0).getType() != type)
    return rewriter.notifyMatchFailure(op, "it expects one operand and one result, of floats");
  rewriter.replaceOpWithNewOp<Op>(op, type, op->getOperand(0));
  return success();
}

LogicalResult tenon::registerChloHandlers(TargetRegistry &registry) {
  for (StringRef name : {"chlo.acos", "chlo.acosh", "chlo.asin", "chlo.asinh", "chlo.atanh",
                         "chlo.cosh", "chlo.erf", "chlo.sinh"})
    if (failed(registry.addComposite(name, 1, restore<1, FloatType>, addChlo)))
      return failure();
  for (StringRef name : {"mhlo.acos", "mhlo.acosh", "mhlo.asin", "mhlo.asinh", "mhlo.atanh",
                         "mhlo.cosh", "mhlo.erf", "mhlo.sinh", "mhlo.tan"})
    if (failed(registry.addCustomCall(name, restoreCall, addChlo)))
      return failure();
  if (failed(registry.addCustomCall("cpu_digamma_ffi", replaceKernel<chlo::DigammaOp>, addChlo)) ||
      failed(registry.addCustomCall("cpu_lgamma_ffi", replaceKernel<chlo::LgammaOp>, addChlo)))
    return failure();
  return failure(failed(registry.addComposite("chlo.mulhi", 1, restore<2, IntegerType>, addChlo)) ||
                 failed(registerStructuredChloHandlers(registry)));
}
