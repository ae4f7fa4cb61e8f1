#include "Targets/Cpu/Loops/Extremes.h"

#include "Core/Ops/Reducers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

static Value splatLike(KernelBuilder &b, Value like, int64_t number) {
  return b.splat(arith::ConstantIntOp::create(b, getElementTypeOrSelf(like), number),
                 getWidth(like));
}

/// Reverses the order of the negative numbers. It is its own inverse.
static Value flipNegatives(KernelBuilder &b, Value bits) {
  unsigned width = getElementTypeOrSelf(bits).getIntOrFloatBitWidth();
  Value sign = arith::ShRSIOp::create(b, bits, splatLike(b, bits, width - 1));
  Value flips = arith::AndIOp::create(b, sign, splatLike(b, bits, llvm::maxIntN(width)));
  return arith::XOrIOp::create(b, bits, flips);
}

std::optional<ExtremeKeys> ExtremeKeys::of(stablehlo::ReduceOp op, const Processor &target) {
  Operation *combiner = Reducer(op.getBody()).getCombiner();
  Type element = getElementTypeOrSelf(op.getResult(0));
  bool isHalf = element.isF16() || element.isBF16();
  bool gains = isHalf || (element.isF32() && !target.isAArch64()) ||
               (element.isF64() && target.vectorBytes == 64);
  if (!gains || !isa_and_present<stablehlo::MaxOp, stablehlo::MinOp>(combiner))
    return std::nullopt;
  return ExtremeKeys(cast<FloatType>(element), isa<stablehlo::MaxOp>(combiner));
}

int64_t ExtremeKeys::getShift() const {
  FloatType format = type;
  auto nans = int64_t(llvm::maxUIntN(format.getFPMantissaWidth() - 1));
  return isMax ? -nans : nans;
}

Value ExtremeKeys::encode(KernelBuilder &b, Value real) const {
  Type integer = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value bits = arith::BitcastOp::create(b, getVectorType(integer, getWidth(real)), real);
  return arith::AddIOp::create(b, flipNegatives(b, bits), splatLike(b, bits, getShift()));
}

Value ExtremeKeys::combine(KernelBuilder &b, Value x, Value y) const {
  Value pair[] = {x, y};
  b.matchWidths(pair);
  if (isMax)
    return arith::MaxSIOp::create(b, pair[0], pair[1]);
  return arith::MinSIOp::create(b, pair[0], pair[1]);
}

Value ExtremeKeys::decode(KernelBuilder &b, Value key) const {
  Value bits = flipNegatives(b, arith::SubIOp::create(b, key, splatLike(b, key, getShift())));
  return arith::BitcastOp::create(b, getVectorType(type, getWidth(key)), bits);
}
