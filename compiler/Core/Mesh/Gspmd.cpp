#include "Core/Mesh/Gspmd.h"

#include "Base/Support/Varint.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Refuse.h"
#include "runtime/devices/device.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
namespace {

/// A grid of devices. Its first dimensions cut the tensor's, and along the others devices hold the
/// same tile. It has none if the tensor is replicated.
struct Tiles {
  Dims counts, devices;
  /// The devices may be given as an iota of this shape, transposed.
  Dims iota, permutation;
  size_t spareDimensions = 0;
};

bool consumeList(StringRef &text, Dims &list, StringRef end) {
  do {
    if (text.consumeInteger(10, list.emplace_back()))
      return false;
  } while (text.consume_front(","));
  return text.consume_front(end);
}

std::optional<Tiles> parseText(StringRef text) {
  Tiles tiles;
  if (text.starts_with("{replicated"))
    return tiles;
  if (!text.consume_front("{devices=[") || !consumeList(text, tiles.counts, "]"))
    return std::nullopt;
  if (text.consume_front("<=[")
          ? !consumeList(text, tiles.iota, "]") ||
                (text.consume_front("T(") && !consumeList(text, tiles.permutation, ")"))
          : !consumeList(text, tiles.devices, ""))
    return std::nullopt;
  tiles.spareDimensions = text.consume_front(" last_tile_dim_replicate");
  if (text.consume_front(" last_tile_dims={"))
    for (StringRef kind : llvm::split(text.split('}').first, ',')) {
      if (kind.trim() != "replicated" && kind.trim() != "manual")
        return std::nullopt;
      ++tiles.spareDimensions;
    }
  return tiles;
}

/// The numbers are those of OpSharding in XLA's xla_data.proto.
std::optional<Tiles> parseProto(StringRef bytes) {
  enum Field : uint8_t {
    kType = 1,
    kCounts = 3,
    kDevices,
    kReplicates = 6,
    kSpare = 8,
    kIota,
    kOrder
  };
  enum Kind : uint8_t { kReplicated = 0, kTiled = 3, kManual };
  std::map<uint64_t, Dims> fields;
  for (uint64_t key = 0, value = 0; !bytes.empty();) {
    if (!consumeVarint(bytes, key) || !consumeVarint(bytes, value) || (key & 5) != 0)
      return std::nullopt;
    if ((key & 7) == 0) {
      fields[key >> 3].push_back(value);
      continue;
    }
    StringRef packed = std::exchange(bytes, bytes.substr(value)).take_front(value);
    while (!packed.empty() && consumeVarint(packed, value))
      fields[key >> 3].push_back(value);
  }
  if (fields[kType].empty() || fields[kType] == Dims{kReplicated})
    return Tiles();
  if (fields[kType] != Dims{kTiled} || fields[kCounts].empty() ||
      llvm::any_of(fields[kSpare], [](int64_t kind) { return kind && kind != kManual; }))
    return std::nullopt;
  return Tiles{fields[kCounts], fields[kDevices], fields[kIota], fields[kOrder],
               fields[kSpare].size() + (fields[kReplicates] == Dims{1})};
}

/// The product of `counts`, or 0 if no mesh is of that shape.
int64_t countPlaces(ArrayRef<int64_t> counts) {
  int64_t places = 1;
  for (int64_t count : counts) {
    if (count < 1 || count > TENON_MAX_DEVICES / places)
      return 0;
    places *= count;
  }
  return counts.size() > 2 * kMaxRank ? 0 : places;
}

/// The result lists its devices.
std::optional<Tiles> parse(StringRef given) {
  std::optional<Tiles> tiles = given.starts_with("{") ? parseText(given) : parseProto(given);
  if (!tiles || tiles->counts.empty())
    return tiles;
  int64_t places = countPlaces(tiles->counts);
  if (!tiles->iota.empty()) {
    Dims inOrder = getOtherDims(tiles->iota.size(), {});
    Dims order = tiles->permutation.empty() ? inOrder : tiles->permutation;
    if (!places || countPlaces(tiles->iota) != places ||
        !std::ranges::is_permutation(order, inOrder))
      return std::nullopt;
    Dims from = computeStrides(pick(tiles->iota, order));
    Dims to = pick(computeStrides(tiles->iota), order);
    for (int64_t place : llvm::seq(places))
      tiles->devices.push_back(linearize(delinearize(place, from), to));
  }
  return places && tiles->devices.size() == places ? tiles : std::nullopt;
}

size_t getRankOrZero(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getRank() : 0;
}

bool fits(const Tiles &tiles, Type type) {
  return tiles.counts.size() == getRankOrZero(type) + tiles.spareDimensions;
}

sdy::TensorShardingAttr annotate(const Tiles &tiles, Type type) {
  MLIRContext *context = type.getContext();
  // A program may have these strings and nothing of Shardy's.
  context->loadDialect<sdy::SdyDialect>();
  SmallVector<sdy::MeshAxisAttr> axes;
  SmallVector<sdy::DimensionShardingAttr> dimensions;
  for (auto [dim, count] : llvm::enumerate(tiles.counts)) {
    std::string name = "tiles" + std::to_string(dim);
    axes.push_back(sdy::MeshAxisAttr::get(context, name, count));
    auto axis = sdy::AxisRefAttr::get(context, name, {});
    if (dim < getRankOrZero(type))
      dimensions.push_back(sdy::DimensionShardingAttr::get(
          context, ArrayRef(axis).take_front(count > 1), /*is_closed=*/true, std::nullopt));
  }
  return sdy::TensorShardingAttr::get(context, sdy::MeshAttr::get(context, axes, tiles.devices),
                                      dimensions, {}, {});
}

} // namespace

StringAttr findGspmdSharding(Value value) {
  if (Operation *op = value.getDefiningOp())
    return op->getNumResults() == 1 ? op->getAttrOfType<StringAttr>(kGspmdAttrName) : nullptr;
  auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp());
  return function ? function.getArgAttrOfType<StringAttr>(cast<BlockArgument>(value).getArgNumber(),
                                                          kGspmdAttrName)
                  : nullptr;
}

sdy::TensorShardingAttr getReplicatedSharding(Type type, int64_t deviceCount) {
  Tiles tiles{Dims(getRankOrZero(type), 1)};
  tiles.counts.push_back(deviceCount);
  return annotate(tiles, type);
}

FailureOr<sdy::TensorShardingAttr> readGspmdSharding(Operation *op, StringRef given, Type type,
                                                     int64_t deviceCount) {
  std::optional<Tiles> tiles = parse(given);
  if (tiles && tiles->counts.empty())
    return getReplicatedSharding(type, deviceCount);
  if (!tiles || !fits(*tiles, type))
    return refuse(op) << " is not supported with the sharding "
                      << StringAttr::get(op->getContext(), given) << " for a " << type
                      << "; expected it replicated, or tiled among up to " << TENON_MAX_DEVICES
                      << " devices";
  return annotate(*tiles, type);
}

sdy::TensorShardingAttr findGspmdTiling(Value value) {
  StringAttr given = findGspmdSharding(value);
  std::optional<Tiles> tiles = given ? parse(given) : std::nullopt;
  bool splits = tiles && !tiles->counts.empty() && fits(*tiles, value.getType());
  return splits ? annotate(*tiles, value.getType()) : nullptr;
}

int64_t countGspmdDevices(StringRef given) {
  std::optional<Tiles> tiles = parse(given);
  return tiles ? std::max<int64_t>(tiles->devices.size(), 1) : 1;
}

} // namespace tenon
