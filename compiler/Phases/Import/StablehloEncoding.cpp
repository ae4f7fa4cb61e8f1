// The bytecode that upstream's StableHLO and CHLO dialects write, as jaxlib does for a module that
// is not made portable.

#include "Phases/Import/Encodings.h"

#include "tenon/Dialect/CHLO.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

namespace {

template <typename Attr, typename Enum>
Attribute decodeEnum(Decoder &in, std::optional<Enum> (*symbolize)(uint32_t)) {
  uint64_t number = in.number();
  std::optional<Enum> value = llvm::isUInt<32>(number) ? symbolize(number) : std::nullopt;
  return value ? in.make<Attr>(*value) : in.refuse("unknown enumerator " + Twine(number));
}

APFloat real(Decoder &in) { return in.real(APFloat::IEEEdouble()); }

ArrayAttr array(Decoder &in) { return in.make<ArrayAttr>(in.attributes()); }

/// A flag, then the attribute if the flag is set.
template <typename T>
T flagged(Decoder &in) {
  return in.byte() ? in.attributeOf<T>() : T();
}

template <typename T>
T optional(Decoder &in) {
  Attribute value = in.optionalAttribute();
  return !value || isa<T>(value) ? cast_or_null<T>(value)
                                 : in.refuse("an attribute has a part of the wrong kind");
}

std::optional<int64_t> optionalInteger(Decoder &in) {
  return in.byte() ? std::optional(in.integer()) : std::nullopt;
}

SmallVector<MeshAxisAttr> decodeMeshAxes(Decoder &in) {
  auto list = in.attributeOf<ArrayAttr>();
  if (in && llvm::all_of(list, llvm::IsaPred<MeshAxisAttr>))
    return llvm::to_vector(list.getAsRange<MeshAxisAttr>());
  in.refuse("a mesh needs axes");
  return {};
}

constexpr auto one = &Decoder::integer;
constexpr auto many = &Decoder::integers;
constexpr auto type = &Decoder::type;

} // namespace

Attribute tenon::decodeStablehloAttribute(Decoder &in, uint64_t code) {
  switch (code) {
  case 1:
    return in.decode<ChannelHandleAttr>(one, one);
  case kComparisonDirection:
    return decodeEnum<ComparisonDirectionAttr>(in, symbolizeComparisonDirection);
  case kComparisonType:
    return decodeEnum<ComparisonTypeAttr>(in, symbolizeComparisonType);
  case 4:
    return in.decode<ConvDimensionNumbersAttr>(one, one, many, one, one, many, one, one, many);
  case 5:
    return in.decode<DotDimensionNumbersAttr>(many, many, many, many);
  case kFftType:
    return decodeEnum<FftTypeAttr>(in, symbolizeFftType);
  case 7:
    return in.decode<GatherDimensionNumbersAttr>(many, many, many, many, many, one);
  case kPrecision:
    return decodeEnum<PrecisionAttr>(in, symbolizePrecision);
  case kRngAlgorithm:
    return decodeEnum<RngAlgorithmAttr>(in, symbolizeRngAlgorithm);
  case kRngDistribution:
    return decodeEnum<RngDistributionAttr>(in, symbolizeRngDistribution);
  case 11:
    return in.decode<ScatterDimensionNumbersAttr>(many, many, many, many, many, one);
  case kTranspose:
    return decodeEnum<TransposeAttr>(in, symbolizeTranspose);
  case kTypeExtensions:
    return in.decode<TypeExtensionsAttr>(many);
  case kOutputOperandAlias:
    return in.decode<OutputOperandAliasAttr>(many, one, many);
  case 15:
    return in.decode<DotAlgorithmAttr>(type, type, type, one, one, one, &Decoder::byte);
  case kResultAccuracyMode:
    return decodeEnum<ResultAccuracyModeAttr>(in, symbolizeResultAccuracyMode);
  case kResultAccuracy:
    return in.decode<ResultAccuracyAttr>(real, real, one,
                                         &Decoder::attributeOf<ResultAccuracyModeAttr>);
  case kSubAxisInfo:
    return in.decode<SubAxisInfoAttr>(one, one);
  case 18:
    return in.decode<ReplicaGroupMeshAxesAttr>(&Decoder::attribute, array);
  case 20:
    return in.decode<AxisRefAttr>(&Decoder::string, flagged<SubAxisInfoAttr>);
  case 21:
    return in.decode<MeshAxisAttr>(&Decoder::string, one);
  case 22:
    return in.decode<MeshAttr>(decodeMeshAxes, flagged<DenseIntElementsAttr>);
  case 23:
    return in.decode<TensorBlockScalingConfigAttr>(one, optionalInteger, many, many, many);
  case 24:
    return in.decode<BlockScalingConfigAttr>(optional<TensorBlockScalingConfigAttr>,
                                             optional<TensorBlockScalingConfigAttr>);
  case 25:
    return in.decode<TensorSparsityConfigAttr>(one, one, one, one, one);
  case 26:
    return in.decode<SparsityConfigAttr>(optional<TensorSparsityConfigAttr>,
                                         optional<TensorSparsityConfigAttr>);
  default:
    return in.refuse("unsupported StableHLO attribute, of code " + Twine(code) +
                     "; write the module as text or as a portable artifact");
  }
}

Attribute tenon::decodeChloAttribute(Decoder &in, uint64_t code) {
  in.context()->loadDialect<chlo::ChloDialect>();
  switch (code) {
  case 0:
    return decodeEnum<chlo::ComparisonDirectionAttr>(in, chlo::symbolizeComparisonDirection);
  case 1:
    return decodeEnum<chlo::ComparisonTypeAttr>(in, chlo::symbolizeComparisonType);
  default:
    return in.refuse("unknown CHLO attribute code " + Twine(code));
  }
}

Type tenon::decodeStablehloType(Decoder &in, uint64_t code) {
  switch (code) {
  case 0:
    return in.make<TokenType>();
  case 1:
    return in.make<FutureType>(in.types());
  default:
    return in.refuse("unknown StableHLO type code " + Twine(code));
  }
}
