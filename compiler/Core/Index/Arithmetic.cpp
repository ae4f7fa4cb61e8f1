#include "Core/Index/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

Value tenon::emitBinaryAtom(ImplicitLocOpBuilder &builder, const Atom &atom, Value a, Value b) {
  if (atom.kind == Atom::Product)
    return arith::MulIOp::create(builder, a, b);
  if (atom.kind == Atom::Min)
    return arith::MinSIOp::create(builder, a, b);
  if (atom.kind == Atom::Max)
    return arith::MaxSIOp::create(builder, a, b);
  if (atom.operands[0].getRange().min >= 0)
    return arith::DivUIOp::create(builder, a, b);
  return arith::FloorDivSIOp::create(builder, a, b);
}

Value tenon::emitLookupAtom(ImplicitLocOpBuilder &builder, const Atom &atom, Value element,
                            function_ref<Value(int64_t)> constant) {
  Type type = getElementTypeOrSelf(atom.value);
  if (type.getIntOrFloatBitWidth() < 64)
    return element;
  if (type.isUnsignedInteger())
    return arith::MinUIOp::create(builder, element, constant(IndexContext::kLookupBound));
  element = arith::MaxSIOp::create(builder, element, constant(-IndexContext::kLookupBound));
  return arith::MinSIOp::create(builder, element, constant(IndexContext::kLookupBound));
}
