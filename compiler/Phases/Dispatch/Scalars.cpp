#include "Phases/Dispatch/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

Type tenon::getBoxType(Type type) {
  if (isa<ShapedType>(type))
    return type;
  return RankedTensorType::get({}, type.isIndex() ? IntegerType::get(type.getContext(), 64) : type);
}

Value tenon::box(OpBuilder &builder, Value value) {
  Type type = getBoxType(value.getType());
  if (type == value.getType())
    return value;
  if (value.getType().isIndex())
    value = arith::IndexCastOp::create(builder, value.getLoc(), builder.getI64Type(), value);
  return tensor::FromElementsOp::create(builder, value.getLoc(), type, value);
}

Value tenon::unbox(OpBuilder &builder, Value boxed, Type type) {
  if (type == boxed.getType())
    return boxed;
  Value value = tensor::ExtractOp::create(builder, boxed.getLoc(), boxed, ValueRange());
  return type.isIndex() ? arith::IndexCastOp::create(builder, boxed.getLoc(), type, value) : value;
}
