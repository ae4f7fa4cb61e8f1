#include "Scalar/Complex.h"
#include "Scalar/Passes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tenon {
#define GEN_PASS_DEF_EXPANDCOMPLEXPASS
#include "Scalar/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon::scalar;

namespace {

/// Expands the ops that are computed in the precision of their operands.
Value expandArithmetic(Operation *op, ArrayRef<Complex> z) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](complex::AddOp) { return (z[0] + z[1]).pack(); })
      .Case([&](complex::SubOp) { return (z[0] - z[1]).pack(); })
      .Case([&](complex::MulOp) { return (z[0] * z[1]).pack(); })
      .Case([&](complex::NegOp) { return (-z[0]).pack(); })
      .Case([&](complex::ConjOp) { return conj(z[0]).pack(); })
      .Case([&](complex::EqualOp) { return z[0] == z[1]; })
      .Case([&](complex::NotEqualOp) { return ~(z[0] == z[1]); })
      .Case([&](complex::AngleOp) { return atan2(z[0].im, z[0].re); })
      .Default(Value());
}

/// Expands the ops that are computed in f64.
Value expandFunction(Operation *op, ArrayRef<Complex> operands) {
  Type part = operands.front().re.elementType();
  Type f64 = Float64Type::get(op->getContext());
  auto z = llvm::map_to_vector<2>(operands, [&](Complex value) { return value.toFloat(f64); });
  auto rounded = [&](Complex result) { return result.toFloat(part).pack(); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](complex::AbsOp) { return abs(z[0]).toFloat(part); })
      .Case([&](complex::Atan2Op) { return rounded(atan2(z[0], z[1])); })
      .Case([&](complex::CosOp) { return rounded(cos(z[0])); })
      .Case([&](complex::DivOp) { return rounded(z[0] / z[1]); })
      .Case([&](complex::ExpOp) { return rounded(exp(z[0])); })
      .Case([&](complex::Expm1Op) { return rounded(expm1(z[0])); })
      .Case([&](complex::LogOp) { return rounded(log(z[0])); })
      .Case([&](complex::Log1pOp) { return rounded(log1p(z[0])); })
      .Case([&](complex::PowOp) { return rounded(pow(z[0], z[1])); })
      .Case([&](complex::RsqrtOp) { return rounded(rsqrt(z[0])); })
      .Case([&](complex::SignOp) { return rounded(sign(z[0])); })
      .Case([&](complex::SinOp) { return rounded(sin(z[0])); })
      .Case([&](complex::SqrtOp) { return rounded(sqrt(z[0])); })
      .Case([&](complex::TanOp) { return rounded(tan(z[0])); })
      .Case([&](complex::TanhOp) { return rounded(tanh(z[0])); })
      .Default(Value());
}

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
  Value result = expandArithmetic(op, operands);
  op->getResult(0).replaceAllUsesWith(result ? result : expandFunction(op, operands));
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
