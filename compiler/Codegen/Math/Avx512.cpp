#include "Codegen/Math/Avx512.h"

#include "Codegen/Math/Pieces.h"
#include "Core/Scalar/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tenon::scalar::avx512 {

static constexpr int64_t kRegisterBits = 512;

bool fillsRegisters(Expr x) {
  int64_t bits = getWidth(x) * x.width();
  return bits >= kRegisterBits && llvm::isPowerOf2_64(bits);
}

/// Applies the intrinsic `name` to each register's worth of `operands`.
static Expr call(StringRef name, ArrayRef<Expr> operands, std::optional<int64_t> mode = {}) {
  constexpr int64_t kAllLanes = -1, kCurrentRounding = 4;
  Expr first = operands.front();
  ImplicitLocOpBuilder &b = first.builder();
  int64_t lanes = kRegisterBits / first.width();
  StringAttr intrinsic =
      b.getStringAttr("llvm.x86.avx512.mask." + name + (first.isF64() ? ".pd.512" : ".ps.512"));
  return mapPieces(operands, lanes, [&](ValueRange registers) {
    SmallVector<Value> arguments(registers);
    if (mode)
      arguments.push_back(arith::ConstantIntOp::create(b, *mode, 32));
    arguments.append({registers[0], arith::ConstantIntOp::create(b, kAllLanes, lanes),
                      arith::ConstantIntOp::create(b, kCurrentRounding, 32)});
    return LLVM::CallIntrinsicOp::create(b, registers[0].getType(), intrinsic, arguments)
        .getResult(0);
  });
}

Expr scale(Expr x, Expr n) { return call("scalef", {x, n}); }

Expr exponent(Expr x) { return call("getexp", x); }

Expr significand(Expr x) {
  constexpr int64_t kFromOneToTwoOrNaN = 0b1100;
  return call("getmant", x, kFromOneToTwoOrNaN);
}

} // namespace tenon::scalar::avx512
