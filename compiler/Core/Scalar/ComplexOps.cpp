// The ops of the `complex` dialect, computed on real and imaginary parts.
#include "Core/Scalar/Complex.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace tenon::scalar;

namespace {

/// Runs the case for the op of a given name.
class NameSwitch {
public:
  explicit NameSwitch(StringRef name) : name(name) {}

  template <typename Op>
  NameSwitch &on(function_ref<Value()> expand) {
    if (name == Op::getOperationName())
      result = expand();
    return *this;
  }
  operator Value() const { return result; }

private:
  StringRef name;
  Value result;
};

/// Expands the ops that are computed in the precision of their operands.
Value expandArithmetic(StringRef name, ArrayRef<Complex> z) {
  return NameSwitch(name)
      .on<complex::AddOp>([&] { return (z[0] + z[1]).pack(); })
      .on<complex::SubOp>([&] { return (z[0] - z[1]).pack(); })
      .on<complex::MulOp>([&] { return (z[0] * z[1]).pack(); })
      .on<complex::NegOp>([&] { return (-z[0]).pack(); })
      .on<complex::ConjOp>([&] { return conj(z[0]).pack(); })
      .on<complex::ReOp>([&] { return z[0].re; })
      .on<complex::ImOp>([&] { return z[0].im; })
      .on<complex::EqualOp>([&] { return z[0] == z[1]; })
      .on<complex::NotEqualOp>([&] { return ~(z[0] == z[1]); })
      .on<complex::AngleOp>([&] { return atan2(z[0].im, z[0].re); });
}

/// Expands the ops that are computed in f64, or for the first three in f32 at least.
Value expandFunction(StringRef name, ArrayRef<Complex> operands) {
  Type part = operands.front().re.elementType();
  Builder b(part.getContext());
  bool takesF32 = name == complex::AbsOp::getOperationName() ||
                  name == complex::DivOp::getOperationName() ||
                  name == complex::SignOp::getOperationName();
  Type wide = takesF32 && !part.isF64() ? Type(b.getF32Type()) : b.getF64Type();
  auto z = llvm::map_to_vector<2>(operands, [&](Complex value) { return value.toFloat(wide); });
  auto rounded = [&](Complex result) { return result.toFloat(part).pack(); };
  return NameSwitch(name)
      .on<complex::AbsOp>([&] { return abs(z[0]).toFloat(part); })
      .on<complex::DivOp>([&] { return rounded(z[0] / z[1]); })
      .on<complex::SignOp>([&] { return rounded(sign(z[0])); })
      .on<complex::Atan2Op>([&] { return rounded(atan2(z[0], z[1])); })
      .on<complex::CosOp>([&] { return rounded(cos(z[0])); })
      .on<complex::ExpOp>([&] { return rounded(exp(z[0])); })
      .on<complex::Expm1Op>([&] { return rounded(expm1(z[0])); })
      .on<complex::LogOp>([&] { return rounded(log(z[0])); })
      .on<complex::Log1pOp>([&] { return rounded(log1p(z[0])); })
      .on<complex::PowOp>([&] { return rounded(pow(z[0], z[1])); })
      .on<complex::RsqrtOp>([&] { return rounded(rsqrt(z[0])); })
      .on<complex::SinOp>([&] { return rounded(sin(z[0])); })
      .on<complex::SqrtOp>([&] { return rounded(sqrt(z[0])); })
      .on<complex::TanOp>([&] { return rounded(tan(z[0])); })
      .on<complex::TanhOp>([&] { return rounded(tanh(z[0])); });
}

} // namespace

Value tenon::scalar::expandComplexOp(StringRef name, ArrayRef<Complex> operands) {
  Value result = expandArithmetic(name, operands);
  return result ? result : expandFunction(name, operands);
}
