#include "tenon/ElementType.h"

#include "Base/Arrays/Array.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace tenon;

static bool hasFormat(Type scalar, const Format &format) {
  if (auto integer = dyn_cast<IntegerType>(scalar))
    return !format.semantics && format.bits == integer.getWidth() &&
           (format.kind == Format::Unsigned) == integer.isUnsigned();
  auto complex = dyn_cast<ComplexType>(scalar);
  auto part = dyn_cast<FloatType>(complex ? complex.getElementType() : scalar);
  return part && format.semantics == &part.getFloatSemantics() &&
         (format.kind == Format::Complex) == bool(complex);
}

std::optional<tenon_element> tenon::findElement(Type scalar) {
  for (int number = 0; number <= TENON_COMPLEX_F64; ++number)
    if (hasFormat(scalar, Format(tenon_element(number))))
      return tenon_element(number);
  return std::nullopt;
}
