#include "Core/Registry/AlgorithmOps.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

bool isAlgorithmOp(Operation *op) { return isa<CholeskyOp, TriangularSolveOp>(op); }

/// A solve gets the attributes of `lapack_?trsm_ffi`.
static DictionaryAttr getConfig(Operation *op, Builder &b) {
  if (auto cholesky = dyn_cast<CholeskyOp>(op))
    return b.getDictionaryAttr(b.getNamedAttr("lower", b.getBoolAttr(cholesky.getLower())));
  auto solve = cast<TriangularSolveOp>(op);
  auto letter = [&](char code) { return b.getIntegerAttr(b.getIntegerType(8, false), code); };
  Transpose form = solve.getTransposeA();
  char transposed = form == Transpose::ADJOINT ? 'C' : 'T';
  return b.getDictionaryAttr(
      {{"side", letter(solve.getLeftSide() ? 'L' : 'R')},
       {"uplo", letter(solve.getLower() ? 'L' : 'U')},
       {"trans_x", letter(form == Transpose::NO_TRANSPOSE ? 'N' : transposed)},
       {"diag", letter(solve.getUnitDiagonal() ? 'U' : 'N')}});
}

Operation *replaceByCustomCall(Operation *op, RewriterBase &rewriter) {
  auto version =
      CustomCallApiVersionAttr::get(op->getContext(), CustomCallApiVersion::API_VERSION_TYPED_FFI);
  SmallVector<NamedAttribute> attributes = {{"call_target_name", op->getName().getIdentifier()},
                                            {"api_version", version},
                                            {"backend_config", getConfig(op, rewriter)}};
  rewriter.setInsertionPoint(op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  auto quantized = dyn_cast<quant::QuantizedType>(type.getElementType());
  if (!quantized)
    return rewriter.replaceOpWithNewOp<CustomCallOp>(op, TypeRange(type), op->getOperands(),
                                                     attributes);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
    return UniformDequantizeOp::create(rewriter, op->getLoc(), operand);
  });
  Type expressed = type.clone(quantized.getExpressedType());
  auto call = CustomCallOp::create(rewriter, op->getLoc(), expressed, operands, attributes);
  rewriter.replaceOpWithNewOp<UniformQuantizeOp>(op, type, call.getResult(0));
  return call;
}

} // namespace tenon
