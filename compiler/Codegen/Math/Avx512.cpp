#include "Codegen/Math/Avx512.h"

#include "Core/Scalar/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tenon::scalar::avx512 {

static constexpr int64_t kRegisterBits = 512;

bool fillsRegisters(Expr x) {
  int64_t bits = getWidth(x) * x.width();
  return bits >= kRegisterBits && llvm::isPowerOf2_64(bits);
}

/// Applies the intrinsic `name` to each register's worth of the vectors among `operands`.
static Value call(ImplicitLocOpBuilder &b, StringRef name, ValueRange operands) {
  Expr first(b, operands.front());
  int64_t lanes = getWidth(first);
  auto range = [](int64_t from, int64_t to) { return llvm::to_vector(llvm::seq(from, to)); };
  if (lanes * first.width() > kRegisterBits) {
    auto callOnHalf = [&](int64_t from) {
      return call(b, name, llvm::map_to_vector(operands, [&](Value x) {
                    return getWidth(x) == 1 ? x
                                            : shuffleLanes(b, x, x, range(from, from + lanes / 2));
                  }));
    };
    Value low = callOnHalf(0);
    return shuffleLanes(b, low, callOnHalf(lanes / 2), range(0, lanes));
  }
  constexpr int64_t kAllLanes = -1, kCurrentRounding = 4;
  SmallVector<Value> arguments(operands);
  arguments.append({first, arith::ConstantIntOp::create(b, kAllLanes, lanes),
                    arith::ConstantIntOp::create(b, kCurrentRounding, 32)});
  StringAttr intrinsic =
      b.getStringAttr("llvm.x86.avx512.mask." + name + (first.isF64() ? ".pd.512" : ".ps.512"));
  return LLVM::CallIntrinsicOp::create(b, first.value().getType(), intrinsic, arguments)
      .getResult(0);
}

Expr scale(Expr x, Expr n) {
  return {x.builder(), call(x.builder(), "scalef", {x.value(), n.value()})};
}

Expr exponent(Expr x) { return {x.builder(), call(x.builder(), "getexp", x.value())}; }

Expr significand(Expr x) {
  constexpr int64_t kFromOneToTwoOrNaN = 0b1100;
  Value mode = arith::ConstantIntOp::create(x.builder(), kFromOneToTwoOrNaN, 32);
  return {x.builder(), call(x.builder(), "getmant", {x.value(), mode})};
}

} // namespace tenon::scalar::avx512
