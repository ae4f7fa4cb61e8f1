// The builtin and quant attributes and types that a StableHLO program can hold.

#include "Base/Support/Limits.h"
#include "Phases/Import/Encodings.h"
#include "Phases/Import/Formats.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace tenon;

namespace {

/// The types that a code alone describes. MLIR releases after 22, such as jaxlib's, write those
/// from 21 on.
constexpr std::pair<uint64_t, StringLiteral> kPlainTypes[] = {
    {1, "index"},   {3, "bf16"},      {4, "f16"},         {5, "f32"},         {6, "f64"},
    {7, "f80"},     {8, "f128"},      {12, "none"},       {21, "tf32"},       {22, "f8E5M2"},
    {23, "f8E4M3"}, {24, "f8E4M3FN"}, {25, "f8E5M2FNUZ"}, {26, "f8E4M3FNUZ"}, {27, "f8E4M3B11FNUZ"},
    {28, "f8E3M4"}, {29, "f4E2M1FN"}, {30, "f6E2M3FN"},   {31, "f6E3M2FN"},   {32, "f8E8M0FNU"}};

Type decodeIntegerType(Decoder &in) {
  uint64_t both = in.number(), width = both >> 2, signedness = both & 3;
  if (width == 0 || width > kMaxIntegerBits || signedness > IntegerType::Unsigned)
    return in.refuse("an integer type needs 1 to " + Twine(kMaxIntegerBits) + " bits");
  return in.make<IntegerType>(width, IntegerType::SignednessSemantics(signedness));
}

Attribute decodeDenseArray(Decoder &in) {
  Type element = in.type();
  uint64_t count = in.number();
  ArrayRef<char> blob = in.blob();
  if (!in || !element.isIntOrFloat() || count > blob.size() ||
      count * llvm::divideCeil(element.getIntOrFloatBitWidth(), 8) != blob.size() ||
      (element.isInteger(1) && llvm::any_of(blob, [](uint8_t byte) { return byte > 1; })))
    return in.refuse("an array's data does not fit its type");
  return DenseArrayAttr::get(element, count, blob);
}

Attribute decodeResource(Decoder &in) {
  auto type = dyn_cast_or_null<ShapedType>(in.type());
  FailureOr<DenseResourceElementsHandle> handle = in.resource<DenseResourceElementsHandle>();
  if (!in || !isDenseType(type))
    return in.refuse("a constant needs a static shape and numeric elements");
  return DenseResourceElementsAttr::get(type, *handle);
}

Location decodeLocation(Decoder &in) {
  auto loc = in.attributeOf<LocationAttr>();
  return in ? loc : UnknownLoc::get(in.context());
}

/// A line, a column, and then the last column, or the last line and column. Any may be left out.
Attribute decodeFileRange(Decoder &in, bool isCounted) {
  auto file = in.attributeOf<StringAttr>();
  SmallVector<uint64_t> at =
      isCounted ? in.list(&Decoder::number) : SmallVector<uint64_t>{in.number(), in.number()};
  if (!in || at.size() > 4)
    return in.refuse("a location is malformed");
  at.resize(std::max<size_t>(at.size(), 2));
  if (at.size() == 2)
    return FileLineColRange::get(file, at[0], at[1]);
  return FileLineColRange::get(file, at[0], at[1], at[at.size() == 4 ? 2 : 0], at.back());
}

Attribute decodeFusedLocation(Decoder &in, bool hasMetadata) {
  SmallVector<Location> parts = in.list(decodeLocation);
  return in.make<FusedLoc>(ArrayRef(parts), hasMetadata ? in.attribute() : nullptr);
}

/// Booleans are packed, low bit first, though some writers gave each a byte.
Attribute decodeBooleans(Decoder &in, ShapedType type, ArrayRef<char> blob) {
  size_t count = type.getNumElements();
  bool packed = blob.size() == llvm::divideCeil(count, 8);
  if (blob.size() == 1 && !packed && blob.size() != count)
    return DenseElementsAttr::get(type, blob[0] != 0);
  if (!packed && blob.size() != count)
    return in.refuse("a constant's data does not fit its type");
  SmallVector<bool> values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = packed ? blob[i / 8] >> (i % 8) & 1 : blob[i] != 0;
  return DenseElementsAttr::get(type, values);
}

} // namespace

Attribute tenon::decodeDenseElements(Decoder &in) {
  auto type = dyn_cast_or_null<ShapedType>(in.type());
  ArrayRef<char> blob = in.blob();
  if (!in || !isDenseType(type))
    return in.refuse("a constant needs a static shape and numeric elements");
  if (type.getElementType().isInteger(1))
    return decodeBooleans(in, type, blob);
  bool isSplat = false;
  if (!DenseElementsAttr::isValidRawBuffer(type, blob, isSplat))
    return in.refuse("a constant's data does not fit its type");
  return DenseElementsAttr::getFromRawBuffer(type, blob);
}

Type tenon::decodeTensorType(Decoder &in, Attribute encoding) {
  SmallVector<int64_t> shape = in.integers();
  return in.makeChecked<RankedTensorType>(shape, in.type(), encoding);
}

Type tenon::decodeQuantizedType(Decoder &in, bool perAxis) {
  unsigned flags = in.number();
  Type storage = in.type(), expressed = in.type();
  if (!perAxis) {
    double scale = in.real64();
    int64_t zeroPoint = in.integer(), min = in.integer(), max = in.integer();
    return in.makeChecked<quant::UniformQuantizedType>(flags, storage, expressed, scale, zeroPoint,
                                                       min, max);
  }
  int32_t axis = in.number();
  int64_t min = in.integer(), max = in.integer();
  SmallVector<double> scales = in.list(&Decoder::real64);
  SmallVector<int64_t> zeroPoints = in.integers();
  return in.makeChecked<quant::UniformQuantizedPerAxisType>(flags, storage, expressed, scales,
                                                            zeroPoints, axis, min, max);
}

Attribute tenon::decodeScalar(Decoder &in) {
  Type type = in.type();
  if (auto real = dyn_cast_or_null<FloatType>(type)) {
    APFloat value = in.real(real.getFloatSemantics());
    return in ? FloatAttr::get(type, value) : nullptr;
  }
  if (!type || !type.isIntOrIndex())
    return in.refuse("a number needs a numeric type");
  APInt value = in.bits(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  return in ? IntegerAttr::get(type, value) : nullptr;
}

Attribute tenon::decodeDictionary(Decoder &in) {
  NamedAttrList entries;
  for (uint64_t left = in.number(); in && left; --left) {
    auto name = in.attributeOf<StringAttr>();
    Attribute value = in.attribute();
    if (!in || name.empty())
      return in.refuse("a dictionary has an empty key");
    entries.append(name, value);
  }
  if (!in || entries.findDuplicate())
    return in.refuse("a dictionary has a key twice");
  return entries.getDictionary(in.context());
}

Type tenon::decodeQuantType(Decoder &in, uint64_t code) {
  if (code != 4 && code != 5)
    return in.refuse("a quantized type is not uniform, per tensor or per axis");
  return decodeQuantizedType(in, /*perAxis=*/code == 5);
}

Type tenon::decodeBuiltinType(Decoder &in, uint64_t code) {
  for (auto [plainCode, spelling] : kPlainTypes)
    if (code == plainCode)
      return parseType(spelling, in.context());
  switch (code) {
  case 0:
    return decodeIntegerType(in);
  case 2:
    return in.decode<FunctionType>(&Decoder::types, &Decoder::types);
  case 9:
    return in.makeChecked<ComplexType>(in.type());
  case 10: {
    SmallVector<int64_t> shape = in.integers();
    Type element = in.type();
    in.number(); // The layout, which in StableHLO is the identity.
    return in.makeChecked<MemRefType>(shape, element);
  }
  case 13:
    return decodeTensorType(in, nullptr);
  case 14:
    return decodeTensorType(in, in.attribute());
  case 15:
    return in.make<TupleType>(in.types());
  case 18:
    return in.makeChecked<UnrankedTensorType>(in.type());
  default:
    return in.refuse("unsupported builtin type, of code " + Twine(code));
  }
}

Attribute tenon::decodeBuiltinAttribute(Decoder &in, uint64_t code) {
  switch (code) {
  case 0:
    return in.make<ArrayAttr>(in.attributes());
  case 1:
    return decodeDictionary(in);
  case 2:
    return in.make<StringAttr>(in.string());
  case 3: {
    StringRef text = in.string();
    Type type = in.type();
    return in ? StringAttr::get(text, type) : nullptr;
  }
  case 4:
  case 5: {
    auto root = in.attributeOf<StringAttr>();
    SmallVector<FlatSymbolRefAttr> nested;
    if (code == 5)
      nested = in.list(&Decoder::attributeOf<FlatSymbolRefAttr>);
    return in ? SymbolRefAttr::get(root, nested) : nullptr;
  }
  case 6: {
    Type type = in.type();
    return in ? TypeAttr::get(type) : nullptr;
  }
  case 7:
    return in.make<UnitAttr>();
  case 8:
  case 9:
    return decodeScalar(in);
  case 10: {
    Location callee = decodeLocation(in);
    return CallSiteLoc::get(callee, decodeLocation(in));
  }
  case 11:
  case 22:
    return decodeFileRange(in, /*isCounted=*/code == 22);
  case 12:
  case 13:
    return decodeFusedLocation(in, /*hasMetadata=*/code == 13);
  case 14: {
    auto name = in.attributeOf<StringAttr>();
    Location child = decodeLocation(in);
    return in ? NameLoc::get(name, child) : nullptr;
  }
  case 15:
    return in.make<UnknownLoc>();
  case 16:
    return decodeResource(in);
  case 17:
    return decodeDenseArray(in);
  case 18:
    return decodeDenseElements(in);
  default:
    return in.refuse("unsupported builtin attribute, of code " + Twine(code));
  }
}
