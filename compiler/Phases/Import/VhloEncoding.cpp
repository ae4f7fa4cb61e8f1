#include "Phases/Import/Encodings.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

namespace {

/// The types that a code alone describes.
constexpr std::pair<uint64_t, StringLiteral> kPlainTypes[] = {{0, "i1"},
                                                              {2, "bf16"},
                                                              {3, "f16"},
                                                              {4, "f32"},
                                                              {5, "f64"},
                                                              {6, "f8E4M3FN"},
                                                              {7, "f8E5M2"},
                                                              {9, "index"},
                                                              {10, "i4"},
                                                              {11, "i8"},
                                                              {12, "i16"},
                                                              {13, "i32"},
                                                              {14, "i64"},
                                                              {15, "ui4"},
                                                              {16, "ui8"},
                                                              {17, "ui16"},
                                                              {18, "ui32"},
                                                              {19, "ui64"},
                                                              {27, "f8E4M3FNUZ"},
                                                              {28, "f8E5M2FNUZ"},
                                                              {29, "f8E4M3B11FNUZ"},
                                                              {31, "i2"},
                                                              {32, "ui2"},
                                                              {33, "none"},
                                                              {34, "tf32"},
                                                              {35, "f8E4M3"},
                                                              {36, "f8E3M4"},
                                                              {37, "f4E2M1FN"},
                                                              {38, "f6E2M3FN"},
                                                              {39, "f6E3M2FN"},
                                                              {40, "f8E8M0FNU"},
                                                              {22, "!stablehlo.token"}};

constexpr std::pair<uint64_t, StablehloCode> kSharedAttributes[] = {
    {3, kComparisonDirection}, {4, kComparisonType},  {7, kFftType},
    {10, kOutputOperandAlias}, {11, kPrecision},      {12, kRngAlgorithm},
    {13, kRngDistribution},    {16, kTranspose},      {18, kTypeExtensions},
    {19, kResultAccuracyMode}, {20, kResultAccuracy}, {21, kSubAxisInfo}};

Attribute decodeMesh(Decoder &in) {
  auto list = in.attributeOf<ArrayAttr>();
  Attribute devices = in.optionalAttribute();
  if (!in || !llvm::all_of(list, llvm::IsaPred<MeshAxisAttr>) ||
      (devices && !isa<DenseIntElementsAttr>(devices)))
    return in.refuse("a mesh needs axes and device numbers");
  return in.make<MeshAttr>(llvm::to_vector(list.getAsRange<MeshAxisAttr>()),
                           cast_or_null<DenseIntElementsAttr>(devices));
}

Attribute decodeMeshGroups(Decoder &in) {
  Attribute mesh = in.attribute();
  if (auto name = dyn_cast_or_null<StringAttr>(mesh))
    mesh = FlatSymbolRefAttr::get(name);
  return in.make<ReplicaGroupMeshAxesAttr>(mesh, in.attributeOf<ArrayAttr>());
}

} // namespace

Type tenon::decodeVhloType(Decoder &in, uint64_t code) {
  for (auto [plainCode, spelling] : kPlainTypes)
    if (code == plainCode)
      return parseType(spelling, in.context());
  switch (code) {
  case 1:
    return in.makeChecked<ComplexType>(in.type());
  case 8: {
    SmallVector<Type> inputs = in.types();
    return in.make<FunctionType>(inputs, in.types());
  }
  case 20:
    return decodeTensorType(in, nullptr);
  case 21:
    return decodeTensorType(in, in.attribute());
  case 23:
    return in.make<TupleType>(in.types());
  case 24:
  case 30:
    return decodeQuantizedType(in, /*perAxis=*/code == 30);
  case 25:
    return in.makeChecked<UnrankedTensorType>(in.type());
  case 41: {
    SmallVector<int64_t> shape = in.integers();
    return in.makeChecked<MemRefType>(shape, in.type());
  }
  case 42:
    return in.make<FutureType>(in.types());
  case 43:
    return in.refuse("the element type f8E5M3FNU is not supported");
  default:
    return in.refuse("unknown VHLO type code " + Twine(code));
  }
}

Attribute tenon::decodeVhloAttribute(Decoder &in, uint64_t code) {
  for (auto [vhloCode, stablehloCode] : kSharedAttributes)
    if (code == vhloCode)
      return decodeStablehloAttribute(in, stablehloCode);
  switch (code) {
  case 1:
    return in.make<ArrayAttr>(in.attributes());
  case 2:
    return in.make<BoolAttr>(in.number() != 0);
  case 5: { // A custom call's API version.
    uint64_t version = in.number();
    return in && version <= 4 ? Builder(in.context()).getI32IntegerAttr(version)
                              : in.refuse("unknown API version " + Twine(version));
  }
  case 6:
    return decodeDictionary(in);
  case 8:
  case 9:
    return decodeScalar(in);
  case 14:
    return in.make<StringAttr>(in.string());
  case 15:
    return decodeDenseElements(in);
  case 17: {
    Type type = in.type();
    return in ? TypeAttr::get(type) : nullptr;
  }
  case 22: {
    auto name = in.attributeOf<StringAttr>();
    SubAxisInfoAttr part = in.number() ? in.attributeOf<SubAxisInfoAttr>() : nullptr;
    return in ? in.make<AxisRefAttr>(name.getValue(), part) : nullptr;
  }
  case 23:
    return decodeMeshGroups(in);
  case 24: {
    auto name = in.attributeOf<StringAttr>();
    return in ? in.make<MeshAxisAttr>(name.getValue(), in.integer()) : nullptr;
  }
  case 25:
    return decodeMesh(in);
  default:
    return in.refuse("unknown VHLO attribute code " + Twine(code));
  }
}
