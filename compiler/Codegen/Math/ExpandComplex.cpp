#include "Codegen/Math/Passes.h"
#include "Core/Scalar/Complex.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

namespace tenon {
#define GEN_PASS_DEF_EXPANDCOMPLEXPASS
#include "Codegen/Math/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon::scalar;

namespace {

WalkResult rewrite(Operation *op) {
  if (!isa_and_present<complex::ComplexDialect>(op->getDialect()) ||
      isa<complex::ConstantOp, complex::CreateOp, complex::ReOp, complex::ImOp>(op))
    return WalkResult::advance();
  if (isa<complex::BitcastOp, complex::PowiOp>(op))
    return op->emitOpError("is not supported");

  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Complex, 2> operands;
  for (Value operand : op->getOperands())
    operands.push_back(Complex::unpack(b, operand));
  op->getResult(0).replaceAllUsesWith(expandComplexOp(op->getName().getStringRef(), operands));
  op->erase();
  return WalkResult::advance();
}

struct ExpandComplex : tenon::impl::ExpandComplexPassBase<ExpandComplex> {
  void runOnOperation() override {
    if (getOperation().walk(rewrite).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
