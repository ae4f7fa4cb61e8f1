#include "Core/Ops/Refuse.h"

#include "Core/Ops/Queries.h"
#include "Dialect/Tenon/Tenon.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

InFlightDiagnostic refuse(Operation *op) {
  InFlightDiagnostic error = emitError(op->getLoc());
  if (auto function = dyn_cast<func::FuncOp>(op))
    error << "function '" << function.getName() << "'";
  else if (auto call = dyn_cast<CustomCallOp>(op))
    error << "custom call '" << call.getCallTargetName() << "'";
  else if (auto native = dyn_cast<NativeCallOp>(op))
    error << native.getSubject();
  else
    error << "'" << op->getName() << "'";
  return error;
}

static bool isSupportedElement(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return complex.getElementType().isF32() || complex.getElementType().isF64();
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() <= 64;
}

LogicalResult checkTensorType(Operation *op, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return refuse(op) << " is not supported on " << type << "; expected a ranked tensor";
  if (!isSupportedElement(tensor.getElementType()))
    return refuse(op) << " is not supported on elements of type " << tensor.getElementType()
                      << "; expected booleans, integers, floats or complex numbers";
  if (tensor.getRank() > kMaxRank)
    return refuse(op) << " has a tensor of rank " << tensor.getRank() << "; the limit is "
                      << kMaxRank;
  std::optional<int64_t> bytes = getElementBytes(tensor.getElementType());
  for (int64_t size : tensor.getShape())
    if (bytes && size > 0)
      bytes = llvm::checkedMul(*bytes, size);
  if (!bytes || *bytes > kMaxTensorBytes)
    return refuse(op) << " has a tensor that is too large: " << type << "; the limit is "
                      << kMaxTensorBytes << " bytes";
  return success();
}

LogicalResult checkBody(func::FuncOp function, Location use) {
  if (function.isExternal())
    return emitError(use) << "function '" << function.getName() << "' has no body";
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc())
           << "function '" << function.getName()
           << "' has several blocks; use stablehlo.if, case and while for control flow";
  return success();
}

} // namespace tenon
