#include "Dialect/StableHLO/Checker.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerCommunicationOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Communication.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Groups of devices
//===----------------------------------------------------------------------===//

namespace {
/// What a table of replica groups must be, beyond holding distinct ids.
struct GroupRules {
  bool isComplete = true; ///< The ids are all those below their count.
  bool isRagged = false;  ///< -1 fills the rows of smaller groups.
};
} // namespace

/// The entries of a table of device ids.
static FailureOr<Shape> readIds(const Checker &check, StringRef what, DenseIntElementsAttr table) {
  constexpr int64_t kMaxIds = 1 << 24;
  Dims shape = table.getType().getShape();
  int64_t count = countElements(shape);
  if (!check.count("dimensions of " + what, shape.size(), 2) ||
      !check.that(0 <= count && count <= kMaxIds, "at most ", kMaxIds, " ids in ", what,
                  ", but found shape ", shape))
    return failure();
  return readIntegers(table);
}

static bool checkDistinctIds(const Checker &check, StringRef what, Dims ids) {
  llvm::DenseSet<int64_t> seen;
  return check.atLeast(what, ids, 0) && llvm::all_of(ids, [&](int64_t id) {
           return check.that(seen.insert(id).second, what, " to be distinct, but found ", id,
                             " twice");
         });
}

static bool checkGroups(const Checker &check, Operation *op, Attribute groups, GroupRules rules) {
  if (auto axes = dyn_cast<ReplicaGroupMeshAxesAttr>(groups)) {
    auto name = dyn_cast<SymbolRefAttr>(axes.getMesh());
    return check.that(name ? SymbolTable::lookupNearestSymbolFrom(op, name) != nullptr
                           : isa<MeshAttr>(axes.getMesh()),
                      "a mesh, or the name of one in the module, but found ", axes.getMesh());
  }
  FailureOr<Shape> ids = readIds(check, "replica_groups", cast<DenseIntElementsAttr>(groups));
  if (failed(ids))
    return false;
  if (rules.isRagged)
    llvm::erase(*ids, -1);
  return rules.isComplete ? check.dimensions("replica ids", *ids, ids->size())
                          : checkDistinctIds(check, "replica ids", *ids);
}

template <typename Op>
static bool checkGlobalGroups(const Checker &check, Op op, GroupRules rules) {
  if (!checkGroups(check, op, op.getReplicaGroups(), rules))
    return false;
  if (!op.getUseGlobalDeviceIds())
    return true;
  ChannelHandleAttr channel = op.getChannelHandleAttr();
  auto table = dyn_cast<DenseIntElementsAttr>(op.getReplicaGroups());
  int64_t handle = channel ? channel.getHandle() : 0;
  return check.that(handle > 0,
                    "a positive channel handle beside use_global_device_ids, but found ", handle) &&
         (!table || check.some("replica id beside use_global_device_ids", table.size()));
}

static bool checkPairs(const Checker &check, DenseIntElementsAttr pairs) {
  FailureOr<Shape> ids = readIds(check, "source_target_pairs", pairs);
  if (failed(ids) ||
      !check.shape("source_target_pairs", pairs.getType().getShape(), {ShapedType::kDynamic, 2}))
    return false;
  std::array<Shape, 2> ends;
  for (auto [i, id] : llvm::enumerate(*ids))
    ends[i % 2].push_back(id);
  return checkDistinctIds(check, "sources", ends[0]) && checkDistinctIds(check, "targets", ends[1]);
}

//===----------------------------------------------------------------------===//
// Collectives
//===----------------------------------------------------------------------===//

/// Each of `inputs` has one result, and `checkPair` holds for the two.
static bool checkResults(const Checker &check, Operation *op, ValueRange inputs,
                         function_ref<bool(RankedTensorType, RankedTensorType)> checkPair) {
  return check.some("operand", inputs.size()) &&
         check.count("results", op->getNumResults(), inputs.size()) &&
         llvm::all_of_zip(inputs, op->getResults(), [&](Value input, Value result) {
           return checkPair(typeOf(input), typeOf(result));
         });
}

/// `whole` is some number of `piece`s, joined along `axis`.
static bool checkPieces(const Checker &check, StringRef axisName, int64_t axis, Dims whole,
                        Dims piece) {
  if (!check.dimension(axisName, axis, piece.size()))
    return false;
  Shape expected(piece);
  expected[axis] = ShapedType::kDynamic;
  return check.shape("the whole tensor", whole, expected) &&
         check.divisible("the size of the whole", whole[axis], piece[axis]) &&
         check.that(whole[axis] != 0 || piece[axis] <= 0,
                    "empty pieces of an empty tensor, but found shape ", piece);
}

static bool checkCombined(const Checker &check, Region &computation, Type input, Type result) {
  Inferred accumulators = inferAccumulators(check, "the computation", computation, scalarOf(input));
  return accumulators && check.element("the result", result, (*accumulators)[0]);
}

static bool checkReduced(const Checker &check, Operation *op, ValueRange inputs) {
  return checkResults(check, op, inputs, [&](RankedTensorType input, RankedTensorType result) {
    return checkCombined(check, op->getRegion(0), input, result) &&
           check.shape("the result", result.getShape(), input.getShape());
  });
}

/// The operands that are data. With a dynamic root, one more names the root for each of them.
template <typename Op>
static FailureOr<ValueRange> getData(const Checker &check, Op op) {
  ValueRange operands = op->getOperands();
  if (!op.getHasDynamicRoot() || operands.empty())
    return operands;
  ValueRange data = operands.drop_back();
  auto roots = RankedTensorType::get({int64_t(data.size())}, IntegerType::get(op.getContext(), 32));
  if (!check.type("the roots", operands.back().getType(), roots))
    return failure();
  return data;
}

LogicalResult AllGatherOp::verify() {
  Checker check(*this);
  auto checkPair = [&](RankedTensorType input, RankedTensorType result) {
    return check.element("the result", result, input) &&
           checkPieces(check, "all_gather_dim", getAllGatherDim(), result.getShape(),
                       input.getShape());
  };
  return success(checkGlobalGroups(check, *this, {}) &&
                 checkResults(check, *this, getOperands(), checkPair));
}

LogicalResult AllReduceOp::verify() {
  Checker check(*this);
  return success(checkGlobalGroups(check, *this, {.isRagged = true}) &&
                 checkReduced(check, *this, getOperands()));
}

LogicalResult CollectiveReduceOp::verify() {
  Checker check(*this);
  FailureOr<ValueRange> data = getData(check, *this);
  return success(succeeded(data) &&
                 checkGlobalGroups(check, *this, {.isComplete = false, .isRagged = true}) &&
                 checkReduced(check, *this, *data));
}

LogicalResult ReduceScatterOp::verify() {
  Checker check(*this);
  return success(checkGlobalGroups(check, *this, {}) &&
                 checkCombined(check, getComputation(), getOperand().getType(), getType()) &&
                 checkPieces(check, "scatter_dimension", getScatterDimension(),
                             shapeOf(getOperand()), getType().getShape()));
}

LogicalResult AllToAllOp::verify() {
  Checker check(*this);
  int64_t split = getSplitDimension(), concat = getConcatDimension(), count = getSplitCount();
  auto checkPair = [&](RankedTensorType input, RankedTensorType result) {
    Shape shape(input.getShape());
    if (!check.dimension("split_dimension", split, shape.size()) ||
        !check.dimension("concat_dimension", concat, shape.size()) ||
        !check.divisible("the size of the split dimension", shape[split], count))
      return false;
    if (ShapedType::isStatic(shape[split]))
      shape[split] /= count;
    if (ShapedType::isStatic(shape[concat]))
      shape[concat] =
          std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(shape[concat], count), INT64_MAX);
    return check.type("the result", result, RankedTensorType::get(shape, input.getElementType()));
  };
  auto table = dyn_cast<DenseIntElementsAttr>(getReplicaGroups());
  return success(
      check.atLeast("split_count", count, 1) && checkGroups(check, *this, getReplicaGroups(), {}) &&
      (!table || check.count("replicas in a group", table.getType().getDimSize(1), count)) &&
      checkResults(check, *this, getOperands(), checkPair));
}

LogicalResult CollectiveBroadcastOp::verify() {
  Checker check(*this);
  FailureOr<ValueRange> data = getData(check, *this);
  return success(succeeded(data) && check.some("operand", data->size()) &&
                 checkGroups(check, *this, getReplicaGroups(), {.isComplete = false}) &&
                 check.types("the results", getResultTypes(), data->getTypes()));
}

LogicalResult CollectivePermuteOp::verify() {
  Checker check(*this);
  return success(checkPairs(check, getSourceTargetPairs()) &&
                 check.type("the result", getType(), getOperand().getType()));
}

//===----------------------------------------------------------------------===//
// Channels, queues and futures
//===----------------------------------------------------------------------===//

enum ChannelType : uint8_t { kDeviceToDevice = 1, kDeviceToHost = 2, kHostToDevice = 3 };

template <typename Op>
static bool checkChannel(const Checker &check, Op op, ChannelType withHost) {
  int64_t found = op.getChannelHandle().getType();
  int64_t expected = op.getIsHostTransfer() ? withHost : kDeviceToDevice;
  DenseIntElementsAttr pairs = op.getSourceTargetPairsAttr();
  return check.that(found == expected, "channel type ", expected, " when is_host_transfer is ",
                    op.getIsHostTransfer() ? "true" : "false", ", but found ", found) &&
         (!pairs || pairs.empty() || checkPairs(check, pairs));
}

static bool checkReceived(const Checker &check, TypeRange results) {
  return check.that(!results.empty() && isa<TokenType>(results.back()) &&
                        llvm::all_of(results.drop_back(), llvm::IsaPred<RankedTensorType>),
                    "its results to be tensors and then a token, but found ", results);
}

LogicalResult SendOp::verify() {
  return success(checkChannel(Checker(*this), *this, kDeviceToHost));
}

LogicalResult RecvOp::verify() {
  Checker check(*this);
  return success(checkChannel(check, *this, kHostToDevice) &&
                 checkReceived(check, getResultTypes()));
}

LogicalResult InfeedOp::verify() {
  Checker check(*this);
  if (!checkReceived(check, getResultTypes()))
    return failure();
  ArrayAttr layouts = getLayoutAttr();
  if (!layouts || layouts.empty())
    return success();
  auto isLayout = [](Attribute layout) {
    auto entries = dyn_cast<ArrayAttr>(layout);
    return entries && llvm::all_of(entries, llvm::IsaPred<IntegerAttr>);
  };
  return success(check.count("layouts", layouts.size(), getNumResults() - 1) &&
                 check.that(llvm::all_of(layouts, isLayout),
                            "each layout to be a list of integers, but found ", layouts));
}

LogicalResult AsyncStartOp::verify() {
  Checker check(*this);
  if (!check.signature("the body", getBody(), getOperandTypes(), getType().getTypes()))
    return failure();
  Block &body = getBody().front();
  return success(
      check.count("ops in the body", body.getOperations().size() - 1, 1) &&
      check.that(
          isa<AllGatherOp, AllReduceOp, AllToAllOp, CollectiveBroadcastOp, CollectivePermuteOp,
              CollectiveReduceOp, ReduceScatterOp, SliceOp, DynamicSliceOp, DynamicUpdateSliceOp>(
              body.front()),
          "a collective or a slice in the body, but found ", body.front().getName()) &&
      check.that(llvm::equal(body.front().getOperands(), body.getArguments()),
                 "the body's op to take the body's arguments in order, but found others") &&
      check.that(llvm::equal(body.back().getOperands(), body.front().getResults()),
                 "the body to return its op's results in order, but found others"));
}

Inferred AsyncDoneOp::infer(const Checker &, Adaptor op) {
  return Inferred::Types(cast<FutureType>(op.getOperand().getType()).getTypes());
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Communication.cpp.inc"
