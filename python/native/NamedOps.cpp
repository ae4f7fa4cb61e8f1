#include "NamedOps.h"

#include "Arrays.h"

#include "tenon/ElementType.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::python;

std::optional<tenon_element> python::findArrayElement(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tenon::findElement(tensor.getElementType()) : std::nullopt;
}

static nb::object decodeExactly(StringRef text) {
  return own(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

static nb::object convertInteger(const APInt &value, Type type) {
  if (type.isInteger(1))
    return nb::bool_(value.isOne());
  std::string digits = llvm::toString(value, 10, !type.isUnsignedInteger());
  return own(PyLong_FromString(digits.c_str(), nullptr, 10));
}

static std::optional<tenon_element> findScalarElement(Type type) {
  return type.isIndex() ? TENON_I64 : tenon::findElement(type);
}

/// Null for elements that NumPy lacks.
static nb::object convertElements(DenseElementsAttr attribute) {
  std::optional<tenon_element> element = findScalarElement(attribute.getElementType());
  if (!element)
    return {};
  ArrayRef<int64_t> shape = attribute.getType().getShape();
  // MLIR packs booleans, and keeps one element of a splat.
  SmallVector<bool> booleans;
  if (*element == TENON_BOOL)
    booleans.append(attribute.value_begin<bool>(),
                    attribute.value_begin<bool>() + (attribute.isSplat() ? 1 : attribute.size()));
  const void *data =
      booleans.empty() ? (const void *)attribute.getRawData().data() : booleans.data();
  nb::object array =
      copyToNumpy({*element, attribute.isSplat() ? ArrayRef<int64_t>() : shape, data});
  nb::list extents;
  for (int64_t extent : shape)
    extents.append(extent);
  return nb::module_::import_("numpy").attr("broadcast_to")(array, nb::tuple(extents));
}

static nb::object convert(Attribute attribute) {
  nb::object value =
      llvm::TypeSwitch<Attribute, nb::object>(attribute)
          .Case([](UnitAttr) { return nb::bool_(true); })
          .Case([](IntegerAttr a) { return convertInteger(a.getValue(), a.getType()); })
          .Case([](FloatAttr a) { return nb::float_(a.getValueAsDouble()); })
          .Case([](StringAttr a) { return decodeExactly(a.getValue()); })
          .Case([](DenseElementsAttr a) { return convertElements(a); })
          .Case([](DenseArrayAttr a) {
            std::optional<tenon_element> element = findScalarElement(a.getElementType());
            return element ? copyToNumpy({*element, a.getSize(), a.getRawData().data()})
                           : nb::object();
          })
          .Case([](TypeAttr a) {
            std::optional<tenon_element> element = findScalarElement(a.getValue());
            return element ? nb::borrow(getDtype(*element)) : nb::object();
          })
          .Case([](ArrayAttr a) {
            nb::list items;
            for (Attribute item : a)
              items.append(convert(item));
            return nb::tuple(items);
          })
          .Case([](DictionaryAttr a) {
            nb::dict entries;
            for (NamedAttribute entry : a)
              entries[decodeExactly(entry.getName())] = convert(entry.getValue());
            return entries;
          })
          .Default([](Attribute) { return nb::object(); });
  return value ? value : decodeExactly(llvm::to_string(attribute));
}

static nb::list describeTypes(ArrayRef<Type> leaves) {
  nb::list described;
  for (Type type : leaves) {
    nb::list shape;
    for (int64_t extent : cast<ShapedType>(type).getShape())
      shape.append(ShapedType::isDynamic(extent) ? nb::none() : nb::object(nb::int_(extent)));
    described.append(nb::make_tuple(nb::tuple(shape), getDtype(*findArrayElement(type))));
  }
  return described;
}

nb::tuple python::describeNamedOp(const NamedOpView &op) {
  nb::object version = op.version ? nb::object(nb::int_(*op.version)) : nb::none();
  return nb::make_tuple(decodeExactly(op.name), version, describeTypes(op.operandLeaves),
                        describeTypes(op.resultLeaves), convert(op.attributes));
}
