// Most ops infer their own result types. This file applies that, and has rules for the rest.
#include "Core/Extents/StaticForms.h"
#include "Core/Mesh/Grid.h"
#include "Core/Mesh/Groups.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Specialize/Refine.h"
#include "tenon/Dialect/Sdy.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

constexpr int64_t kUnknown = ShapedType::kDynamic;
constexpr StringLiteral kShapeOperands = "indices_of_shape_operands";

LogicalResult verifyAlone(Operation *op) {
  return success(succeeded(op->getName().verifyInvariants(op)) &&
                 succeeded(op->getName().verifyRegionInvariants(op)));
}

static Type refineShape(Operation *op, RankedTensorType declared, ArrayRef<int64_t> known) {
  auto extensions = dyn_cast_if_present<TypeExtensionsAttr>(declared.getEncoding());
  Dims shape(declared.getShape()), bounds(shape.size(), kUnknown);
  if (extensions && extensions.getBounds().size() == bounds.size())
    bounds.assign(extensions.getBounds());
  bool fits = known.size() == shape.size();
  for (auto [size, bound, found] : llvm::zip(shape, bounds, known)) {
    if (found == kUnknown)
      continue;
    fits &= found >= 0 && (size == kUnknown ? bound == kUnknown || found <= bound : found == size);
    size = found;
    bound = kUnknown;
  }
  if (!fits) {
    InFlightDiagnostic error = refuse(op) << " has the shape [";
    llvm::interleaveComma(known, error,
                          [&](int64_t size) { size == kUnknown ? error << "?" : error << size; });
    error << "] where its type is " << declared;
    return nullptr;
  }
  if (declared.getShape() == ArrayRef(shape))
    return declared;
  bool isBounded = llvm::any_of(bounds, ShapedType::isStatic);
  return RankedTensorType::get(shape, declared.getElementType(),
                               isBounded ? TypeExtensionsAttr::get(op->getContext(), bounds)
                                         : Attribute());
}

Type refineType(Operation *op, Type declared, Type known) {
  if (declared == known)
    return declared;
  if (isa<RankedTensorType>(declared) && isa<RankedTensorType>(known))
    return refineShape(op, cast<RankedTensorType>(declared), cast<ShapedType>(known).getShape());
  auto tuple = dyn_cast<TupleType>(declared), parts = dyn_cast<TupleType>(known);
  if (!tuple || !parts || tuple.size() != parts.size())
    return declared;
  SmallVector<Type> refined;
  for (auto [element, part] : llvm::zip_equal(tuple, parts))
    if (!refined.emplace_back(refineType(op, element, part)))
      return nullptr;
  return TupleType::get(op->getContext(), refined);
}

LogicalResult refineTypes(Operation *op, ValueRange values, TypeRange known) {
  for (auto [value, type] : llvm::zip(SmallVector<Value>(values), known)) {
    Type refined = refineType(op, value.getType(), type);
    if (!refined)
      return failure();
    value.setType(refined);
  }
  return success();
}

static LogicalResult setShape(Value result, ArrayRef<int64_t> shape) {
  auto declared = dyn_cast<RankedTensorType>(result.getType());
  Type refined = declared ? refineShape(result.getDefiningOp(), declared, shape) : result.getType();
  if (refined)
    result.setType(refined);
  return success(bool(refined));
}

/// The operands that hold the shapes of the results, if they are the last, as JAX has them.
static std::optional<OperandRange> getShapeOperands(CustomCallOp call) {
  auto indices = call->getAttrOfType<DenseIntElementsAttr>(kShapeOperands);
  int64_t end = call.getNumOperands(), begin = end - call.getNumResults();
  if (!indices || begin < 0 || !indices.getElementType().isSignlessInteger(64) ||
      !llvm::equal(indices.getValues<int64_t>(), llvm::seq(begin, end)))
    return std::nullopt;
  return call.getInputs().drop_front(begin);
}

static LogicalResult refineCustomCall(CustomCallOp call) {
  size_t kept = call.getNumOperands() - call.getNumResults();
  bool canDrop = true;
  for (auto alias : call.getOutputOperandAliases().getAsRange<OutputOperandAliasAttr>()) {
    canDrop &= size_t(alias.getOperandIndex()) < kept;
    ArrayRef<int64_t> path = alias.getOutputTupleIndices();
    if (alias.getOperandTupleIndices().empty() && path.size() == (call.getNumResults() != 1) &&
        failed(refineTypes(call, call.getResult(path.empty() ? 0 : path[0]),
                           call.getInputs()[alias.getOperandIndex()].getType())))
      return failure();
  }
  std::optional<OperandRange> shapes = getShapeOperands(call);
  if (!shapes)
    return success();
  for (auto [result, operand] : llvm::zip_equal(call.getResults(), *shapes)) {
    std::optional<Dims> shape = matchSizes(operand);
    canDrop &= shape.has_value();
    if (shape && failed(setShape(result, *shape)))
      return failure();
  }
  if (!canDrop)
    return success();
  call.getInputsMutable().erase(kept, call.getNumResults());
  call->removeAttr(kShapeOperands);
  if (ArrayAttr layouts = call.getOperandLayoutsAttr())
    call.setOperandLayoutsAttr(
        ArrayAttr::get(call.getContext(), layouts.getValue().take_front(kept)));
  return success();
}

/// JAX slices a fixed size from a start that is data, as [start, start + size).
static std::optional<Dims> inferSlice(RealDynamicSliceOp slice) {
  auto sum = slice.getLimitIndices().getDefiningOp<AddOp>();
  std::optional<Dims> strides = matchSizes(slice.getStrides());
  if (!sum || !strides || llvm::count(*strides, 1) != strides->size())
    return std::nullopt;
  for (unsigned side : {0, 1})
    if (sum->getOperand(side) == slice.getStartIndices())
      return matchSizes(sum->getOperand(1 - side));
  return std::nullopt;
}

/// A reshape may leave one bounded dimension to be whatever the others leave.
static std::optional<Dims> inferBoundedReshape(stablehlo::ReshapeOp reshape) {
  Dims shape(getSizes(reshape.getResult()));
  int64_t *unknown = llvm::find(shape, kUnknown);
  if (!isStatic(reshape.getOperand()) || llvm::count(shape, kUnknown) != 1)
    return std::nullopt;
  *unknown = 1;
  if (int64_t others = llvm::product_of(shape))
    *unknown = getType(reshape.getOperand()).getNumElements() / others;
  return shape;
}

static Dims inferBoundedBroadcast(BroadcastInDimOp broadcast) {
  Dims shape(getSizes(broadcast.getResult()));
  for (auto [size, dim] :
       llvm::zip_equal(getSizes(broadcast.getOperand()), broadcast.getBroadcastDimensions()))
    if (shape[dim] == kUnknown)
      shape[dim] = size;
  return shape;
}

/// The dimension that a change of width adds or removes is the last.
static Dims inferBitcast(BitcastConvertOp bitcast) {
  Dims shape(getSizes(bitcast.getOperand()));
  int64_t rank = getRank(bitcast.getResult());
  bool narrows = rank > getRank(bitcast.getOperand());
  shape.resize(rank);
  if (narrows)
    shape.back() = getElementType(bitcast.getOperand()).isIntOrFloat() &&
                           getElementType(bitcast.getResult()).isIntOrFloat()
                       ? getType(bitcast.getOperand()).getElementTypeBitWidth() /
                             getType(bitcast.getResult()).getElementTypeBitWidth()
                       : kUnknown;
  return shape;
}

/// The shape of the only result of an op that does not infer it.
static std::optional<Dims> inferShape(Operation *op) {
  if (isa<DynamicIotaOp, DynamicBroadcastInDimOp, DynamicReshapeOp>(op))
    return matchSizes(op->getOperands().back());
  if (auto slice = dyn_cast<RealDynamicSliceOp>(op))
    return inferSlice(slice);
  if (auto reshape = dyn_cast<stablehlo::ReshapeOp>(op))
    return inferBoundedReshape(reshape);
  if (auto broadcast = dyn_cast<BroadcastInDimOp>(op))
    return inferBoundedBroadcast(broadcast);
  if (auto bitcast = dyn_cast<BitcastConvertOp>(op))
    return inferBitcast(bitcast);
  return std::nullopt;
}

/// Whether each result has the shape of the operand at its position. Every collective's does on
/// one device.
static bool keepsShapes(Operation *op) {
  return isElementOp(op) || isa<MapOp, UniformQuantizeOp, sdy::ShardingConstraintOp, sdy::ReshardOp,
                                AllGatherOp, AllReduceOp, AllToAllOp, CollectiveBroadcastOp,
                                CollectivePermuteOp, CollectiveReduceOp, ReduceScatterOp>(op);
}

static LogicalResult inferAcrossDevices(Operation *op) {
  FailureOr<Groups> groups = getGroups(op);
  if (failed(groups))
    return failure();
  for (auto [operand, result] : llvm::zip(op->getOperands(), op->getResults()))
    if (failed(setShape(result, getResultShape(op, getSizes(operand), groups->front().size()))))
      return failure();
  return success();
}

static LogicalResult inferResults(Operation *op) {
  if (auto inferring = dyn_cast<InferTypeOpInterface>(op)) {
    SmallVector<Type> types;
    return success(
        succeeded(inferring.inferReturnTypes(
            op->getContext(), op->getLoc(), op->getOperands(), op->getRawDictionaryAttrs(),
            op->getPropertiesStorage(), op->getRegions(), types)) &&
        succeeded(refineTypes(op, op->getResults(), types)));
  }
  if (isa<AllGatherOp, AllToAllOp, ReduceScatterOp>(op) && Grid(op).size() > 1)
    return inferAcrossDevices(op);
  if (keepsShapes(op))
    return refineTypes(op, op->getResults(), op->getOperandTypes());
  std::optional<Dims> shape = inferShape(op);
  return shape ? setShape(op->getResult(0), *shape) : success();
}

LogicalResult refineResults(Operation *op) {
  if (failed(verifyAlone(op)))
    return failure();
  SmallVector<Type> before(op->getResultTypes());
  auto call = dyn_cast<CustomCallOp>(op);
  if (call ? failed(refineCustomCall(call))
           : llvm::any_of(before, isDynamicType) && failed(inferResults(op)))
    return failure();
  return llvm::equal(before, op->getResultTypes()) ? success() : verifyAlone(op);
}

} // namespace tenon
