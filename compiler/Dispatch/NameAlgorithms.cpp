#include "Dispatch/Passes.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_NAMEALGORITHMSPASS
#include "Dispatch/Passes.h.inc"

static void replaceByCall(Operation *op, ArrayRef<NamedAttribute> config) {
  IRRewriter b(op);
  auto version =
      CustomCallApiVersionAttr::get(b.getContext(), CustomCallApiVersion::API_VERSION_TYPED_FFI);
  NamedAttribute attributes[] = {{"call_target_name", op->getName().getIdentifier()},
                                 {"api_version", version},
                                 {"backend_config", b.getDictionaryAttr(config)}};
  b.replaceOpWithNewOp<CustomCallOp>(op, op->getResultTypes(), op->getOperands(), attributes);
}

/// The attributes are those of `lapack_?trsm_ffi`.
static void replaceByCall(TriangularSolveOp op) {
  auto letter = [&](char code) {
    return IntegerAttr::get(IntegerType::get(op.getContext(), 8, IntegerType::Unsigned), code);
  };
  Transpose form = op.getTransposeA();
  char transposed = form == Transpose::ADJOINT ? 'C' : 'T';
  replaceByCall(op, {{"side", letter(op.getLeftSide() ? 'L' : 'R')},
                     {"uplo", letter(op.getLower() ? 'L' : 'U')},
                     {"trans_x", letter(form == Transpose::NO_TRANSPOSE ? 'N' : transposed)},
                     {"diag", letter(op.getUnitDiagonal() ? 'U' : 'N')}});
}

namespace {
struct NameAlgorithmsPass : impl::NameAlgorithmsPassBase<NameAlgorithmsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (auto cholesky = dyn_cast<CholeskyOp>(op))
        replaceByCall(op, {{"lower", BoolAttr::get(op->getContext(), cholesky.getLower())}});
      else if (auto solve = dyn_cast<TriangularSolveOp>(op))
        replaceByCall(solve);
    });
  }
};
} // namespace

} // namespace tenon
