#include "Core/Mesh/Shardings.h"

#include "Core/Mesh/Gspmd.h"
#include "Core/Mesh/Mesh.h"
#include "tenon/JaxAttributes.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;
using namespace tenon;
using Annotation = sdy::TensorShardingAttr;

Annotation tenon::getArgumentSharding(func::FuncOp function, unsigned index) {
  auto sharding = function.getArgAttrOfType<Annotation>(index, kShardyAttrName);
  return sharding ? sharding : findGspmdTiling(function.getArgument(index));
}

static bool splits(Annotation sharding) {
  return sharding && llvm::any_of(sharding.getDimShardings(), [](sdy::DimensionShardingAttr axis) {
           return !axis.getAxes().empty();
         });
}

/// The groups of devices that differ only along the mesh axes that split `dimensions`.
static FailureOr<Groups> groupAlong(func::FuncOp function, Annotation sharding,
                                    ArrayRef<sdy::DimensionShardingAttr> dimensions) {
  MLIRContext *context = function.getContext();
  // A program may have shardings and no op.
  context->loadDialect<stablehlo::StablehloDialect>();
  SmallVector<Attribute> axes;
  for (sdy::DimensionShardingAttr dimension : dimensions)
    for (sdy::AxisRefAttr axis : dimension.getAxes()) {
      stablehlo::SubAxisInfoAttr factor;
      if (sdy::SubAxisInfoAttr given = axis.getSubAxisInfo())
        factor = stablehlo::SubAxisInfoAttr::get(context, given.getPreSize(), given.getSize());
      axes.push_back(stablehlo::AxisRefAttr::get(context, axis.getName(), factor));
    }
  return getMeshGroups(function,
                       stablehlo::ReplicaGroupMeshAxesAttr::get(context, sharding.getMeshOrRef(),
                                                                ArrayAttr::get(context, axes)));
}

/// The number of tiles along each axis of `shape`, if they are all of one size.
static std::optional<std::vector<int64_t>> countTiles(func::FuncOp function, Annotation sharding,
                                                      ArrayRef<int64_t> shape) {
  if (sharding.getDimShardings().size() != shape.size())
    return std::nullopt;
  std::vector<int64_t> counts;
  for (auto [dimension, extent] : llvm::zip_equal(sharding.getDimShardings(), shape)) {
    FailureOr<Groups> along = groupAlong(function, sharding, dimension);
    if (failed(along) || ShapedType::isDynamic(extent) ||
        extent % counts.emplace_back(along->front().size()) != 0)
      return std::nullopt;
  }
  return counts;
}

Shardings tenon::getResultShardings(func::FuncOp function) {
  Shardings arguments;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    arguments.push_back(getArgumentSharding(function, index));
  Shardings results = inheritShardings(function, arguments);
  for (auto [index, sharding, type] : llvm::enumerate(results, function.getResultTypes())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (auto declared = function.getResultAttrOfType<Annotation>(index, kShardyAttrName))
      sharding = declared;
    else if (splits(sharding) && !(tensor && countTiles(function, sharding, tensor.getShape())))
      sharding = nullptr;
  }
  return results;
}

FailureOr<Sharding> tenon::resolveSharding(func::FuncOp function, Annotation sharding, Type type,
                                           size_t deviceCount) {
  if (sharding && !sharding.getUnreducedAxes().empty())
    return emitError(function.getLoc())
           << "an argument or result cannot have unreduced axes, as " << sharding << " does";
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!splits(sharding) || !tensor)
    return Sharding();
  std::optional<std::vector<int64_t>> counts = countTiles(function, sharding, tensor.getShape());
  FailureOr<Groups> groups = groupAlong(function, sharding, sharding.getDimShardings());
  if (!counts || failed(groups) || groups->size() * groups->front().size() != deviceCount)
    return emitError(function.getLoc()) << sharding << " does not cut a " << type
                                        << " evenly among " << deviceCount << " devices";
  Devices tiles = getPositions(*groups, deviceCount);
  return Sharding{std::move(*counts), {tiles.begin(), tiles.end()}};
}
