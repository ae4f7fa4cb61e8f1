#include "Registry/AlgorithmOps.h"

#include "tenon/Dialect/StableHLO.h"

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
  return rewriter.replaceOpWithNewOp<CustomCallOp>(op, op->getResultTypes(), op->getOperands(),
                                                   attributes);
}

} // namespace tenon
