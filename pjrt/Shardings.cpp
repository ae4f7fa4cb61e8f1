#include "pjrt/Shardings.h"

#include "Core/Mesh/Mesh.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::pjrt;
using Sharding = sdy::TensorShardingAttr;

Sharding pjrt::getArgumentSharding(func::FuncOp function, unsigned index) {
  return function.getArgAttrOfType<Sharding>(index, kShardingAttrName);
}

static bool splits(Sharding sharding) {
  return sharding && llvm::any_of(sharding.getDimShardings(), [](sdy::DimensionShardingAttr axis) {
           return !axis.getAxes().empty();
         });
}

/// The groups of devices that differ only along the mesh axes that split `dimensions`.
static FailureOr<Groups> groupAlong(func::FuncOp function, Sharding sharding,
                                    ArrayRef<sdy::DimensionShardingAttr> dimensions) {
  MLIRContext *context = function.getContext();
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
static std::optional<Extents> countTiles(func::FuncOp function, Sharding sharding,
                                         ArrayRef<int64_t> shape) {
  if (sharding.getDimShardings().size() != shape.size())
    return std::nullopt;
  Extents counts;
  for (auto [dimension, extent] : llvm::zip_equal(sharding.getDimShardings(), shape)) {
    FailureOr<Groups> along = groupAlong(function, sharding, dimension);
    if (failed(along) || extent % counts.emplace_back(along->front().size()) != 0)
      return std::nullopt;
  }
  return counts;
}

Shardings pjrt::getResultShardings(func::FuncOp function) {
  Shardings arguments;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    arguments.push_back(getArgumentSharding(function, index));
  Shardings results = inheritShardings(function, arguments);
  for (auto [index, sharding, type] : llvm::enumerate(results, function.getResultTypes())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (auto declared = function.getResultAttrOfType<Sharding>(index, kShardingAttrName))
      sharding = declared;
    else if (splits(sharding) && !(tensor && countTiles(function, sharding, tensor.getShape())))
      sharding = nullptr;
  }
  return results;
}

llvm::Expected<pjrt::Tiling> pjrt::getTiling(func::FuncOp function, Sharding sharding,
                                             const ArrayType &type, size_t deviceCount) {
  if (sharding && !sharding.getUnreducedAxes().empty())
    return fail(std::errc::not_supported,
                "an argument or result cannot have unreduced axes, as {0} does",
                llvm::to_string(sharding));
  if (!splits(sharding) || type.isToken())
    return Tiling(type, deviceCount);
  std::optional<Extents> counts = countTiles(function, sharding, type.shape);
  FailureOr<Groups> groups = groupAlong(function, sharding, sharding.getDimShardings());
  if (!counts || failed(groups) || groups->size() * groups->front().size() != deviceCount)
    return fail(std::errc::invalid_argument, "{0} does not cut a {1} evenly among {2} devices",
                llvm::to_string(sharding), type.str(), deviceCount);
  return Tiling(type, std::move(*counts),
                llvm::to_vector_of<int64_t, 4>(getPositions(*groups, deviceCount)));
}
