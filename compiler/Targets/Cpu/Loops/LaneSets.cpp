#include "Targets/Cpu/Loops/LaneSets.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tenon;

Value tenon::toLaneSet(KernelBuilder &b, Value flags) {
  Value bits = LLVM::BitcastOp::create(b, b.getIntegerType(getWidth(flags)), flags);
  return bits.getType().isInteger(64) ? bits : arith::ExtUIOp::create(b, b.getI64Type(), bits);
}

Value tenon::toFlags(KernelBuilder &b, Value set, int64_t width) {
  return LLVM::BitcastOp::create(b, VectorType::get(width, b.getI1Type()),
                                 arith::TruncIOp::create(b, b.getIntegerType(width), set));
}

Index tenon::countLanes(KernelBuilder &b, Value set, int64_t width) {
  return b.indices.variable({0, width}, LLVM::CtPopOp::create(b, set.getType(), set));
}

Values tenon::forLanes(KernelBuilder &b, Value set, int64_t width, ValueRange initial,
                       function_ref<Values(const Index &, ValueRange)> body) {
  Values start = initial;
  start.push_back(set);
  Values end = b.loop(0, countLanes(b, set, width), start, [&](const Index &, ValueRange carried) {
    Value left = carried.back();
    Value lowest =
        LLVM::CountTrailingZerosOp::create(b, set.getType(), left, /*is_zero_poison=*/true);
    Values next = body(b.indices.variable({0, width - 1}, lowest), carried.drop_back());
    next.push_back(arith::AndIOp::create(b, left, arith::SubIOp::create(b, left, b.emit(1))));
    return next;
  });
  end.pop_back();
  return end;
}
