#include "NamedOps.h"

#include "Arrays.h"

#include "Core/Ops/Tuples.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::python;
using stablehlo::CompositeOp;
using stablehlo::CustomCallOp;

StringRef python::getName(Operation *op) {
  auto composite = dyn_cast<CompositeOp>(op);
  return composite ? composite.getName() : cast<CustomCallOp>(op).getCallTargetName();
}

DictionaryAttr python::getAttributes(Operation *op) {
  if (auto composite = dyn_cast<CompositeOp>(op))
    return composite.getCompositeAttributes();
  Attribute config = cast<CustomCallOp>(op).getBackendConfigAttr();
  if (auto typed = dyn_cast_if_present<DictionaryAttr>(config))
    return typed;
  NamedAttrList attributes(op->getAttrOfType<DictionaryAttr>("mhlo.backend_config"));
  if (config && !cast<StringAttr>(config).empty())
    attributes.set("backend_config", config);
  return attributes.getDictionary(op->getContext());
}

SmallVector<Value> python::getDataOperands(Operation *op) {
  func::FuncOp decomposition;
  if (auto composite = dyn_cast<CompositeOp>(op))
    decomposition =
        SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, composite.getDecompositionAttr());
  auto shapes = op->getAttrOfType<DenseIntElementsAttr>("indices_of_shape_operands");
  SmallVector<Value> operands;
  for (auto [index, operand] : llvm::enumerate(op->getOperands()))
    if (decomposition ? !decomposition.getArgAttr(index, "jax.global_constant")
                      : !shapes || !llvm::is_contained(shapes, index))
      operands.push_back(operand);
  return operands;
}

std::optional<tenon_element> python::findElement(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? parseElementName(llvm::to_string(tensor.getElementType())) : std::nullopt;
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
  return type.isIndex() ? TENON_I64 : parseElementName(llvm::to_string(type));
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

static nb::list describeTypes(TypeRange types) {
  nb::list described;
  for (Type type : getLeafTypes(types)) {
    nb::list shape;
    for (int64_t extent : cast<ShapedType>(type).getShape())
      shape.append(ShapedType::isDynamic(extent) ? nb::none() : nb::object(nb::int_(extent)));
    described.append(nb::make_tuple(nb::tuple(shape), getDtype(*findElement(type))));
  }
  return described;
}

nb::tuple python::describeNamedOp(Operation *op, ArrayRef<Value> operands) {
  auto composite = dyn_cast<CompositeOp>(op);
  nb::object version =
      composite ? nb::object(nb::int_(int32_t(composite.getVersion()))) : nb::none();
  return nb::make_tuple(decodeExactly(getName(op)), version,
                        describeTypes(ValueRange(operands).getTypes()),
                        describeTypes(op->getResultTypes()), convert(getAttributes(op)));
}
