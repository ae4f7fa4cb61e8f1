#include "Core/Mesh/Inheritance.h"

#include "Core/Mesh/Gspmd.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace tenon;
using Annotation = sdy::TensorShardingAttr;
using Dimensions = SmallVector<int64_t>;

static ArrayRef<int64_t> getExtents(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

static Dimensions getOthers(Value value, ArrayRef<int64_t> some, ArrayRef<int64_t> more = {}) {
  return llvm::filter_to_vector(llvm::seq<int64_t>(getExtents(value).size()), [&](int64_t axis) {
    return !llvm::is_contained(some, axis) && !llvm::is_contained(more, axis);
  });
}

/// For each dimension of `result`, the one of `operand` that it may continue, or -1.
static Dimensions findSources(OpOperand &operand, Value result) {
  Operation *op = operand.getOwner();
  Value value = operand.get();
  size_t rank = getExtents(result).size();
  if (auto transpose = dyn_cast<stablehlo::TransposeOp>(op))
    return Dimensions(transpose.getPermutation());
  if (auto reduce = dyn_cast<stablehlo::ReduceOp>(op))
    return getOthers(value, reduce.getDimensions());
  if (auto broadcast = dyn_cast<stablehlo::BroadcastInDimOp>(op)) {
    Dimensions sources(rank, -1);
    for (auto [from, to] : llvm::enumerate(broadcast.getBroadcastDimensions()))
      sources[to] = from;
    return sources;
  }
  if (auto dot = dyn_cast<stablehlo::DotGeneralOp>(op)) {
    if (operand.getOperandNumber() > 1)
      return {};
    auto numbers = dot.getDotDimensionNumbers();
    bool isLeft = operand.getOperandNumber() == 0;
    Dimensions sources(isLeft ? numbers.getLhsBatchingDimensions()
                              : numbers.getRhsBatchingDimensions());
    Dimensions free = getOthers(value, sources,
                                isLeft ? numbers.getLhsContractingDimensions()
                                       : numbers.getRhsContractingDimensions());
    if (!isLeft)
      sources.resize(rank - free.size(), -1);
    sources.append(free);
    return sources;
  }
  return getOthers(value, {});
}

/// Each dimension takes the first split that an operand offers and no other dimension has taken.
static Annotation merge(Operation *op, const Shardings &operands, Value result) {
  MLIRContext *context = op->getContext();
  SmallVector<sdy::DimensionShardingAttr> dimensions(
      getExtents(result).size(), sdy::DimensionShardingAttr::get(context, {}, true, std::nullopt));
  Attribute mesh;
  llvm::StringSet<> taken;
  auto isTaken = [&](sdy::AxisRefAttr axis) { return taken.contains(axis.getName()); };
  for (auto [operand, sharding] : llvm::zip_equal(op->getOpOperands(), operands)) {
    ArrayRef<int64_t> extents = getExtents(operand.get());
    if (!sharding || sharding.getDimShardings().size() != extents.size() ||
        (mesh && mesh != sharding.getMeshOrRef()))
      continue;
    for (auto [dimension, extent, source] :
         llvm::zip(dimensions, getExtents(result), findSources(operand, result))) {
      if (source < 0 || extents[source] != extent || !dimension.getAxes().empty())
        continue;
      sdy::DimensionShardingAttr offer = sharding.getDimShardings()[source];
      if (offer.getAxes().empty() || llvm::any_of(offer.getAxes(), isTaken))
        continue;
      dimension = offer;
      mesh = sharding.getMeshOrRef();
      for (sdy::AxisRefAttr axis : offer.getAxes())
        taken.insert(axis.getName());
    }
  }
  return mesh ? Annotation::get(context, mesh, dimensions, {}, {}) : nullptr;
}

namespace {

class Inheritance {
public:
  Shardings follow(func::FuncOp function, const Shardings &arguments) {
    // Each function is walked once, which also ends a recursion.
    auto [known, isNew] = calls.try_emplace(function, arguments, Shardings());
    if (!isNew)
      return known->second.first == arguments ? known->second.second : Shardings();
    DenseMap<Value, Annotation> found;
    for (auto [argument, sharding] : llvm::zip(function.getArguments(), arguments))
      found[argument] = sharding;
    Shardings operands;
    for (Operation &op : function.getBody().getOps()) {
      operands = llvm::map_to_vector(op.getOperands(), [&](Value v) { return found.lookup(v); });
      for (auto [result, sharding] : llvm::zip(op.getResults(), follow(&op, operands)))
        found[result] = sharding;
    }
    return calls[function].second = operands;
  }

private:
  Shardings follow(Operation *op, const Shardings &operands) {
    if (auto manual = dyn_cast<sdy::ManualComputationOp>(op))
      return Shardings(manual.getOutShardings().getShardings());
    if (isa<sdy::ShardingConstraintOp, sdy::ReshardOp>(op))
      return {op->getAttrOfType<Annotation>("sharding")};
    if (auto declared = op->getAttrOfType<sdy::TensorShardingPerValueAttr>(kShardyAttrName))
      return Shardings(declared.getShardings());
    if (op->getNumResults() == 1 && findGspmdSharding(op->getResult(0)))
      return {findGspmdTiling(op->getResult(0))};
    if (auto call = dyn_cast<func::CallOp>(op))
      return follow(symbols.lookupNearestSymbolFrom<func::FuncOp>(op, call.getCalleeAttr()),
                    operands);
    if (isa<stablehlo::WhileOp, stablehlo::OptimizationBarrierOp>(op))
      return operands;
    return llvm::map_to_vector(op->getResults(),
                               [&](Value result) { return merge(op, operands, result); });
  }

  SymbolTableCollection symbols;
  /// The arguments and results of each function's first call.
  DenseMap<Operation *, std::pair<Shardings, Shardings>> calls;
};

} // namespace

Shardings tenon::inheritShardings(func::FuncOp function, const Shardings &arguments) {
  return Inheritance().follow(function, arguments);
}
