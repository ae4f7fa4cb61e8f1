#include "Phases/Import/Encodings.h"

#include "tenon/Dialect/Sdy.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::sdy;

namespace {

constexpr auto one = &Decoder::integer;
constexpr auto many = &Decoder::integers;

template <typename T>
SmallVector<T> listOf(Decoder &in) {
  return in.list(&Decoder::attributeOf<T>);
}
constexpr auto axes = listOf<AxisRefAttr>;

SmallVector<AxisRefAttr> noAxes(Decoder &) { return {}; }

SubAxisInfoAttr optionalFactor(Decoder &in) {
  return dyn_cast_or_null<SubAxisInfoAttr>(in.optionalAttribute());
}

std::optional<int64_t> priority(Decoder &in) {
  uint64_t flagged = in.number();
  return flagged & 1 ? std::optional<int64_t>(flagged >> 1) : std::nullopt;
}

StringRef reduction(Decoder &in) {
  constexpr StringRef kNames[] = {"", "max", "min"};
  uint64_t number = in.integer();
  if (number < std::size(kNames))
    return kNames[number];
  in.refuse("unknown reduction " + Twine(number));
  return "";
}

Attribute meshOrName(Decoder &in) {
  Attribute mesh = in.attribute();
  return isa_and_nonnull<MeshAttr, FlatSymbolRefAttr>(mesh) ? mesh
                                                            : in.refuse("a sharding needs a mesh");
}

} // namespace

Attribute tenon::decodeSdyAttribute(Decoder &in, uint64_t code) {
  switch (code) {
  case 0:
    return in.decode<ManualAxesAttr>(listOf<StringAttr>);
  case 1:
    return in.decode<MeshAxisAttr>(&Decoder::string, one);
  case 2:
    return in.decode<MeshAttr>(listOf<MeshAxisAttr>, many);
  case 3:
    return in.decode<SubAxisInfoAttr>(one, one);
  case 4:
    return in.decode<AxisRefAttr>(&Decoder::string, optionalFactor);
  case 5:
    return in.decode<DimensionShardingAttr>(axes, &Decoder::byte, priority);
  case 6:
    return in.decode<TensorShardingAttr>(meshOrName, listOf<DimensionShardingAttr>, axes, noAxes);
  case 7:
  case 16:
    return in.decode<TensorShardingPerValueAttr>(listOf<TensorShardingAttr>);
  case 8:
    return in.decode<DimMappingAttr>(many);
  case 9:
    return in.decode<TensorMappingAttr>(listOf<DimMappingAttr>);
  case 10:
    return in.decode<OpShardingRuleAttr>(many, listOf<TensorMappingAttr>, listOf<TensorMappingAttr>,
                                         many, many, many, many, &Decoder::byte);
  case 11:
    return in.decode<AxisRefListAttr>(axes);
  case 12:
    return in.decode<ListOfAxisRefListsAttr>(listOf<AxisRefListAttr>);
  case 13:
    return in.decode<AllToAllParamAttr>(axes, one, one);
  case 14:
    return in.decode<AllToAllParamListAttr>(listOf<AllToAllParamAttr>);
  case 15:
    return in.decode<TensorShardingAttr>(meshOrName, listOf<DimensionShardingAttr>, axes, axes);
  case 17:
    return in.decode<TensorShardingAttr>(meshOrName, listOf<DimensionShardingAttr>, axes, axes,
                                         reduction);
  default:
    return in.refuse("unsupported sdy attribute, of code " + Twine(code));
  }
}
