// A program for one device runs as replica 0 of partition 0. Nothing moves, so tensors may have any
// shape and type.
#include "Core/Ops/Refuse.h"
#include "Phases/Partition/Lowerings.h"
#include "tenon/Dialect/Sdy.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static InFlightDiagnostic refuseDevices(Operation *op) {
  return refuse(op) << " needs mhlo.num_replicas or mhlo.num_partitions on the module, since ";
}

/// A mesh that is given by name has the module's devices.
static bool isAlone(Attribute groups) {
  if (auto axes = dyn_cast<ReplicaGroupMeshAxesAttr>(groups)) {
    auto mesh = dyn_cast<MeshAttr>(axes.getMesh());
    return !mesh || llvm::all_of(mesh.getAxes(), [](auto axis) { return axis.getSize() == 1; });
  }
  auto table = cast<DenseIntElementsAttr>(groups);
  if (table.empty())
    return true;
  // -1 fills the rows of short groups.
  SmallVector<int64_t> ids(table.getValues<int64_t>());
  int64_t size = table.getType().getRank() ? table.getType().getShape().back() : 1;
  for (size_t first = 0; first < ids.size(); first += size)
    if (size - llvm::count(ArrayRef(ids).slice(first, size), -1) > 1)
      return false;
  return llvm::is_contained(ids, 0);
}

static LogicalResult forwardOperands(RewriterBase &rewriter, Operation *op) {
  Attribute groups = op->getAttr("replica_groups");
  if (!isAlone(groups))
    return refuseDevices(op) << "its groups are " << groups;
  TensorBuilder b(rewriter, op);
  SmallVector<Value> values;
  // A last operand may name the root, and a reducer may widen the elements.
  for (auto [operand, result] : llvm::zip(op->getOperands(), op->getResults())) {
    if (failed(verifyCompatibleShape(operand.getType(), result.getType())))
      return refuseDevices(op) << "it turns " << operand.getType() << " into " << result.getType();
    values.push_back(b.convert(operand, getElementType(result)));
  }
  rewriter.replaceOp(op, values);
  return success();
}

static LogicalResult permute(RewriterBase &rewriter, CollectivePermuteOp op) {
  DenseIntElementsAttr pairs = op.getSourceTargetPairs();
  if (!llvm::all_of(pairs, [](const APInt &id) { return id.isZero(); }))
    return refuseDevices(op) << "its pairs are " << pairs;
  // A device that nobody sends to gets zeros.
  if (pairs.empty() && !isStatic(op.getResult()))
    return refuse(op) << " is supported without pairs only on static shapes";
  rewriter.replaceOp(op, pairs.empty() ? TensorBuilder(rewriter, op).zeros(op.getType())
                                       : Value(op.getOperand()));
  return success();
}

static LogicalResult removeCollective(RewriterBase &rewriter, Operation *op) {
  if (isa<SendOp, RecvOp>(op))
    return refuseDevices(op) << "there is no other device";
  if (auto permutation = dyn_cast<CollectivePermuteOp>(op))
    return permute(rewriter, permutation);
  if (!isa<ReplicaIdOp, PartitionIdOp>(op))
    return forwardOperands(rewriter, op);
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).zeros(op->getResult(0).getType()));
  return success();
}

/// On one device, each shard is the whole tensor.
static LogicalResult inlineShard(RewriterBase &rewriter, sdy::ManualComputationOp op) {
  if (!llvm::equal(op.getBody().getArgumentTypes(), op->getOperandTypes()) ||
      getTerminator(op.getBody())->getOperandTypes() != op->getResultTypes())
    return refuseDevices(op) << "it cuts tensors into shards";
  replaceByRegion(rewriter, op, op.getBody(), op->getOperands());
  return success();
}

LogicalResult lowerForOneDevice(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  WalkResult result = function.walk([&](Operation *op) -> WalkResult {
    if (auto manual = dyn_cast<sdy::ManualComputationOp>(op))
      return inlineShard(rewriter, manual);
    return involvesDevices(op) ? removeCollective(rewriter, op) : success();
  });
  return failure(result.wasInterrupted());
}

} // namespace tenon
