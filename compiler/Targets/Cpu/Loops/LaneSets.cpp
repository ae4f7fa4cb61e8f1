#include "Targets/Cpu/Loops/LaneSets.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tenon;

Value tenon::toLaneSet(KernelBuilder &b, Value flags) {
  return arith::ExtUIOp::create(
      b, b.getI64Type(), LLVM::BitcastOp::create(b, b.getIntegerType(getWidth(flags)), flags));
}

Value tenon::toFlags(KernelBuilder &b, Value set, int64_t width) {
  return LLVM::BitcastOp::create(b, VectorType::get(width, b.getI1Type()),
                                 arith::TruncIOp::create(b, b.getIntegerType(width), set));
}

Index tenon::countLanes(KernelBuilder &b, Value set, int64_t width) {
  return b.indices.variable({0, width}, LLVM::CtPopOp::create(b, set.getType(), set));
}

void tenon::forLanes(KernelBuilder &b, Value set, int64_t width,
                     function_ref<void(const Index &, const Index &)> body) {
  b.loop(0, countLanes(b, set, width), set, [&](const Index &rank, ValueRange left) -> Values {
    Value lowest =
        LLVM::CountTrailingZerosOp::create(b, set.getType(), left[0], /*is_zero_poison=*/true);
    body(b.indices.variable({0, width - 1}, lowest), rank);
    return {arith::AndIOp::create(b, left[0], arith::SubIOp::create(b, left[0], b.emit(1)))};
  });
}
