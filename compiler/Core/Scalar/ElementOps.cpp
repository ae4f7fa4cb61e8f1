#include "Core/Scalar/ElementOps.h"

#include "Core/Scalar/Rules.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::scalar;

static const Rule *findRule(Operation *op) {
  static const auto byName = [] {
    llvm::StringMap<const Rule *> map;
    for (const Rule &rule : getRules())
      map[rule.name] = &rule;
    return map;
  }();
  return byName.lookup(op->getName().getStringRef());
}

static bool isSupported(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (auto complex = dyn_cast<ComplexType>(element))
    return complex.getElementType().isF32() || complex.getElementType().isF64();
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() <= 64;
}

/// Whether a bitcast makes each element from exactly one other.
static bool keepsElements(Type from, Type to) {
  return from == to || (from.isIntOrFloat() && to.isIntOrFloat() &&
                        from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth());
}

static Type getLastOperandElement(Operation *op) {
  return getElementTypeOrSelf(op->getOperands().back());
}

static Emitter findEmitter(Operation *op) {
  const Rule *rule = findRule(op);
  if (!rule || !llvm::all_of(op->getOperandTypes(), isSupported) ||
      !llvm::all_of(op->getResultTypes(), isSupported))
    return nullptr;
  Type element = getLastOperandElement(op);
  if (isa<stablehlo::BitcastConvertOp>(op) &&
      !keepsElements(element, getElementTypeOrSelf(op->getResult(0))))
    return nullptr;
  if (isa<ComplexType>(element))
    return rule->complex;
  return isa<FloatType>(element) ? rule->real : rule->integer;
}

Type tenon::getScalarType(Type element) {
  auto integer = dyn_cast<IntegerType>(element);
  return integer ? IntegerType::get(element.getContext(), integer.getWidth()) : element;
}

bool tenon::canEmitElementOp(Operation *op) { return findEmitter(op) != nullptr; }

Value tenon::emitElementOp(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands) {
  Emitter emit = findEmitter(op);
  return emit ? emit({b, op, operands}) : Value();
}

int64_t tenon::getElementOpCost(Operation *op) {
  const Rule *rule = findRule(op);
  if (!rule)
    return 1;
  Type element = getLastOperandElement(op);
  // Vectors divide integers as floats, or else one lane at a time.
  if (isa<IntegerType>(element) && isa<stablehlo::DivOp, stablehlo::RemOp>(op))
    return element.getIntOrFloatBitWidth() <= 32 ? 20 : 30;
  if (isa<ComplexType>(element) && isa<stablehlo::AbsOp>(op))
    return 20;
  auto complex = dyn_cast<ComplexType>(element);
  if (!complex)
    return rule->cost;
  // The functions of complex numbers are computed in f64, which takes two registers for one of f32.
  constexpr int64_t kLeastFunction = 12;
  bool isWidened = complex.getElementType().isF32() && rule->cost >= kLeastFunction;
  return (isWidened ? 14 : 6) * rule->cost;
}

Value tenon::emitElementConstant(ImplicitLocOpBuilder &b, Attribute element, Type elementType) {
  if (auto parts = dyn_cast<ArrayAttr>(element)) {
    Value re = arith::ConstantOp::create(b, cast<FloatAttr>(parts[0]));
    Value im = arith::ConstantOp::create(b, cast<FloatAttr>(parts[1]));
    return complex::CreateOp::create(b, elementType, re, im);
  }
  if (auto integer = dyn_cast<IntegerAttr>(element))
    element = b.getIntegerAttr(getScalarType(elementType), integer.getValue());
  return arith::ConstantOp::create(b, cast<TypedAttr>(element));
}
