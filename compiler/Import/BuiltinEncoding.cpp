// MLIR reads the builtin entries itself. These are the ones that it lacks, or trusts too far.

#include "Import/Encodings.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace tenon;

namespace {

/// MLIR releases after 22, such as jaxlib's, give these types codes, from 21 on.
constexpr StringLiteral kNewerTypes[] = {"tf32",       "f8E5M2",     "f8E4M3",        "f8E4M3FN",
                                         "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E3M4",
                                         "f4E2M1FN",   "f6E2M3FN",   "f6E3M2FN",      "f8E8M0FNU"};
constexpr uint64_t kFirstNewerType = 21;

/// How the entries with lists begin: `n` is a number or a reference, and `[` a list of them.
using Prefix = std::pair<uint64_t, StringLiteral>;
constexpr Prefix kTypePrefixes[] = {{2, "[["},  {10, "["}, {11, "n["}, {13, "["},
                                    {14, "n["}, {15, "["}, {19, "["},  {20, "[["}};
constexpr Prefix kAttributePrefixes[] = {{0, "["},  {1, "["},  {5, "n["},
                                         {12, "["}, {13, "["}, {22, "n["}};
constexpr uint64_t kDenseArray = 17, kDenseElements = 18;

/// Fails if a list claims more than its entry holds. MLIR would allocate by the claim.
void checkLists(Decoder &in, uint64_t code, ArrayRef<Prefix> prefixes) {
  for (auto [candidate, fields] : prefixes)
    for (char field : candidate == code ? StringRef(fields) : StringRef())
      field == '[' ? (void)in.list(&Decoder::number) : (void)in.number();
}

void checkDenseArray(Decoder &in) {
  Type element = in.type();
  uint64_t count = in.number(), bytes = in.blob().size();
  if (!in || !element.isIntOrFloat() || count > bytes ||
      count * llvm::divideCeil(element.getIntOrFloatBitWidth(), 8) != bytes)
    in.refuse("an array's data does not fit its type");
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

/// Whether MLIR can hold constants of `type`, and count their bits without overflow.
bool isDenseType(ShapedType type) {
  if (!type || !type.hasStaticShape() ||
      !isa<IntegerType, IndexType, FloatType, ComplexType>(type.getElementType()))
    return false;
  std::optional<int64_t> bits = 128;
  for (int64_t extent : type.getShape())
    bits = bits ? llvm::checkedMul(*bits, extent) : bits;
  return bits.has_value();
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

Type tenon::decodeBuiltinType(Decoder &in, uint64_t code) {
  if (code - kFirstNewerType < std::size(kNewerTypes))
    return parseType(kNewerTypes[code - kFirstNewerType], in.context());
  checkLists(in, code, kTypePrefixes);
  return nullptr;
}

Attribute tenon::decodeBuiltinAttribute(Decoder &in, uint64_t code) {
  if (code == kDenseElements)
    return decodeDenseElements(in);
  if (code == kDenseArray)
    checkDenseArray(in);
  checkLists(in, code, kAttributePrefixes);
  return nullptr;
}
