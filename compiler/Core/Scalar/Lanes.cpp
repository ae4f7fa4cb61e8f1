#include "Core/Scalar/Lanes.h"

#include "Core/Scalar/Complex.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using tenon::scalar::Complex;

/// Applies `move` to `operands` or, if they are complex, to each of their two parts.
static Value forEachPart(ImplicitLocOpBuilder &b, ValueRange operands,
                         function_ref<Value(ValueRange)> move) {
  Type type = operands.front().getType();
  if (!isa<ComplexType>(type) && !tenon::isComplexVector(type))
    return move(operands);
  SmallVector<Value> re, im;
  for (Value operand : operands) {
    Complex z = Complex::unpack(b, operand);
    re.push_back(z.re);
    im.push_back(z.im);
  }
  return Complex{{b, move(re)}, {b, move(im)}}.pack();
}

bool tenon::isComplexVector(Type type) { return isa<LLVM::LLVMStructType>(type); }

Type tenon::getVectorType(Type scalar, int64_t width) {
  if (width == 1)
    return scalar;
  auto complex = dyn_cast<ComplexType>(scalar);
  if (!complex)
    return VectorType::get(width, scalar);
  Type parts = VectorType::get(width, complex.getElementType());
  return LLVM::LLVMStructType::getLiteral(scalar.getContext(), {parts, parts});
}

int64_t tenon::getWidth(Value value) {
  Type type = value.getType();
  if (isComplexVector(type))
    type = cast<LLVM::LLVMStructType>(type).getBody().front();
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

Value tenon::splatLanes(ImplicitLocOpBuilder &b, Value value, int64_t width) {
  if (width == 1 || getWidth(value) != 1)
    return value;
  return forEachPart(b, value, [&](ValueRange part) -> Value {
    return vector::BroadcastOp::create(b, VectorType::get(width, part[0].getType()), part[0]);
  });
}

Value tenon::shuffleLanes(ImplicitLocOpBuilder &b, Value first, Value second,
                          ArrayRef<int64_t> lanes) {
  return forEachPart(b, {first, second}, [&](ValueRange parts) -> Value {
    if (lanes.size() > 1)
      return vector::ShuffleOp::create(b, parts[0], parts[1], lanes);
    int64_t width = getWidth(first);
    return vector::ExtractOp::create(b, parts[lanes[0] / width], lanes[0] % width);
  });
}

Value tenon::joinLanes(ImplicitLocOpBuilder &b, ValueRange scalars) {
  return forEachPart(b, scalars, [&](ValueRange parts) -> Value {
    return vector::FromElementsOp::create(b, VectorType::get(parts.size(), parts[0].getType()),
                                          parts);
  });
}

Value tenon::selectLanes(ImplicitLocOpBuilder &b, Value condition, Value onTrue, Value onFalse) {
  auto select = [&](ValueRange sides) -> Value {
    return arith::SelectOp::create(b, condition, sides[0], sides[1]);
  };
  return getWidth(onTrue) == 1 ? select({onTrue, onFalse})
                               : forEachPart(b, {onTrue, onFalse}, select);
}
