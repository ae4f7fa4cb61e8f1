// A portable artifact has no CHLO ops, so the serializer wraps them in composites. Tenon's own
// versions of the real elementwise ones are faster than those decompositions.
#include "Shipped.h"

#include "tenon/Dialect/CHLO.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// Anyone may name a composite "chlo.erf", so the op must bear every mark of the serializer.
template <unsigned Arity, typename Element>
static LogicalResult restore(stablehlo::CompositeOp op, PatternRewriter &rewriter) {
  DictionaryAttr attributes = op.getCompositeAttributesAttr();
  if ((attributes && !attributes.empty()) ||
      !op.getDecomposition().starts_with((op.getName() + ".impl").str()))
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

LogicalResult tenon::registerChloHandlers(TargetRegistry &registry) {
  auto addChlo = [](DialectRegistry &dialects) { dialects.insert<chlo::ChloDialect>(); };
  for (StringRef name : {"chlo.acos", "chlo.acosh", "chlo.asin", "chlo.asinh", "chlo.atanh",
                         "chlo.cosh", "chlo.erf", "chlo.sinh"})
    if (failed(registry.addComposite(name, 1, restore<1, FloatType>, addChlo)))
      return failure();
  return registry.addComposite("chlo.mulhi", 1, restore<2, IntegerType>, addChlo);
}
