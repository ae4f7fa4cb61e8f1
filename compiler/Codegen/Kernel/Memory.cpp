#include "Codegen/Kernel/Memory.h"

#include "Core/Scalar/Complex.h"
#include "Core/Scalar/ElementOps.h"
#include "Core/Scalar/Lanes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using tenon::scalar::Complex;
using tenon::scalar::Expr;

static unsigned getAlignment(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  return tenon::getStorageType(element).getIntOrFloatBitWidth() / 8;
}

static Value emitAddress(ImplicitLocOpBuilder &b, Value pointer, Value offset, Type element) {
  return LLVM::GEPOp::create(b, pointer.getType(), tenon::getStorageType(element), pointer, offset);
}

Type tenon::getStorageType(Type element) {
  MLIRContext *context = element.getContext();
  if (auto complex = dyn_cast<ComplexType>(element)) {
    Type part = getStorageType(complex.getElementType());
    return LLVM::LLVMStructType::getLiteral(context, {part, part});
  }
  if (element.isF32() || element.isF64())
    return element;
  return IntegerType::get(context,
                          llvm::PowerOf2Ceil(std::max(8u, element.getIntOrFloatBitWidth())));
}

Value tenon::fromStorage(ImplicitLocOpBuilder &b, Value stored, Type element) {
  if (auto complex = dyn_cast<ComplexType>(element)) {
    auto part = [&](int64_t index) {
      return fromStorage(b, LLVM::ExtractValueOp::create(b, stored, index),
                         complex.getElementType());
    };
    Value re = part(0), im = part(1);
    return complex::CreateOp::create(b, complex, re, im);
  }
  Expr bits(b, stored);
  if (bits.isFloat())
    return stored;
  if (element.isInteger(1))
    return bits != 0;
  return bits.toInteger(element.getIntOrFloatBitWidth()).bitsAs(getScalarType(element));
}

Value tenon::toStorage(ImplicitLocOpBuilder &b, Value value, Type element) {
  Type storage = getStorageType(element);
  if (auto complex = dyn_cast<ComplexType>(element)) {
    Type part = complex.getElementType();
    Value re = toStorage(b, b.createOrFold<complex::ReOp>(value), part);
    Value im = toStorage(b, b.createOrFold<complex::ImOp>(value), part);
    Value pair = LLVM::PoisonOp::create(b, storage);
    pair = LLVM::InsertValueOp::create(b, pair, re, ArrayRef<int64_t>{0});
    return LLVM::InsertValueOp::create(b, pair, im, ArrayRef<int64_t>{1});
  }
  if (isa<FloatType>(storage))
    return value;
  return Expr(b, value).bits().toInteger(storage.getIntOrFloatBitWidth());
}

Value tenon::emitLoad(ImplicitLocOpBuilder &b, Value pointer, Value offset, Type element,
                      int64_t width) {
  Value address = emitAddress(b, pointer, offset, element);
  auto load = [&](Type type) -> Value {
    return LLVM::LoadOp::create(b, type, address, getAlignment(element));
  };
  auto complex = dyn_cast<ComplexType>(element);
  if (!complex || width == 1)
    return fromStorage(b, load(getVectorType(getStorageType(element), width)), element);
  Value parts = load(VectorType::get(2 * width, complex.getElementType()));
  auto getPart = [&](int64_t first) {
    auto lanes = llvm::map_to_vector(llvm::seq(width), [&](int64_t i) { return 2 * i + first; });
    return Expr(b, shuffleLanes(b, parts, parts, lanes));
  };
  return Complex{getPart(0), getPart(1)}.pack();
}

static Value interleave(ImplicitLocOpBuilder &b, Complex z) {
  int64_t width = tenon::getWidth(z.re);
  SmallVector<int64_t> lanes;
  for (int64_t lane = 0; lane < width; ++lane)
    lanes.append({lane, width + lane});
  return tenon::shuffleLanes(b, z.re, z.im, lanes);
}

void tenon::emitStore(ImplicitLocOpBuilder &b, Value value, Value pointer, Value offset,
                      Type element) {
  Value stored = isComplexVector(value.getType()) ? interleave(b, Complex::unpack(b, value))
                                                  : toStorage(b, value, element);
  LLVM::StoreOp::create(b, stored, emitAddress(b, pointer, offset, element), getAlignment(element));
}
