// What each of upstream's ops takes for granted, of its arguments and of the ops that it is given.
#include "Phases/Rules/Sizes.h"
#include "Phases/Rules/Trust.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/TransformOps/SCFTransformOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::transform;
using namespace tenon;
using linalg::LinalgOp;

/// Completes "transform.STEP has ...". Empty if nothing stands in the way.
using Obstacle = std::string;

constexpr int64_t kMaxSize = 1 << 24, kMaxHandleSize = 1 << 22, kMaxUnrolledOps = 1 << 14;

static bool contains(Operation *op, function_ref<bool(Operation *)> test) {
  return op->walk([&](Operation *inner) { return WalkResult(failure(test(inner))); })
      .wasInterrupted();
}

/// A tile's slice is found from the indices of its first and last trips.
static bool isSumOfLoops(AffineExpr index) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return isa<AffineDimExpr>(index);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return isSumOfLoops(binary.getLHS()) &&
         (index.getKind() == AffineExprKind::Add
              ? isSumOfLoops(binary.getRHS())
              : index.getKind() == AffineExprKind::Mul && factor && factor.getValue() > 0);
}

static bool canSlice(LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return llvm::all_of(map.getResults(),
                        [](AffineExpr index) { return index == 0 || isSumOfLoops(index); });
  });
}

static Obstacle checkIndices(LinalgOp op, bool mayBeSums) {
  if (mayBeSums ? canSlice(op) : op.hasOnlyProjectedPermutations())
    return {};
  return mayBeSums ? "an op whose indices are not sums of its loops"
                   : "an op whose indices are not just its loops";
}

static Obstacle checkTiling(LinalgOp op, ArrayRef<int64_t> sizes, ArrayRef<int64_t> order = {}) {
  if (sizes.size() > op.getNumLoops())
    return "more sizes than its op has loops";
  if (llvm::all_of(sizes, [](int64_t size) { return size == 0; }))
    return "no loop to tile";
  if (order.size() > op.getNumLoops() || !isPermutationVector(order))
    return "an order that is no permutation of its op's loops";
  return checkIndices(op, /*mayBeSums=*/true);
}

static Obstacle checkSumTiling(LinalgOp op, ArrayRef<int64_t> sizes, ArrayAttr dimensions) {
  if (Obstacle obstacle = checkTiling(op, sizes); !obstacle.empty())
    return obstacle;
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  for (auto [size, kind] : llvm::zip(sizes, kinds))
    if (size != 0 && kind != utils::IteratorType::reduction)
      return "a size for a loop that sums nothing";
  if (!dimensions.empty() || op.getNumDpsInits() != 1 || op.hasIndexSemantics())
    return "'reduction_dims', or an op with several results or one that reads its position";
  return checkIndices(op, /*mayBeSums=*/false);
}

static Obstacle checkProducers(Operation *op) {
  SetVector<Operation *> producers;
  producers.insert(op);
  for (size_t i = 0; i < producers.size(); ++i) {
    auto structured = dyn_cast<LinalgOp>(producers[i]);
    if (structured ? !canSlice(structured)
                   : !isa<tensor::PadOp, tensor::ExtractSliceOp>(producers[i]))
      return ("a producer to fuse, '" + producers[i]->getName().getStringRef() + "'").str();
    for (Value operand : producers[i]->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          isa_and_present<TilingInterface, tensor::ExtractSliceOp>(producer))
        producers.insert(producer);
  }
  return {};
}

/// Upstream guesses which of these reads are contiguous, and calls them in bounds.
static Obstacle checkReads(Operation *op) {
  auto reads = [](Operation *inner) {
    return isa<tensor::ExtractOp>(inner) && inner->getParentOfType<LinalgOp>();
  };
  return contains(op, reads) ? "an op that reads at computed indices" : "";
}

static Obstacle check(TileUsingForOp step, LinalgOp op) {
  return checkTiling(op, step.getStaticSizes(), step.getInterchange());
}

static Obstacle check(TileUsingForallOp step, LinalgOp op) {
  ArrayRef<int64_t> threads = step.getStaticNumThreads();
  return checkTiling(op, threads.empty() ? step.getStaticTileSizes() : threads);
}

static Obstacle check(FuseOp step, LinalgOp op) {
  Obstacle obstacle = checkTiling(op, step.getStaticTileSizes(), step.getStaticTileInterchange());
  return obstacle.empty() ? checkProducers(op) : obstacle;
}

static Obstacle check(TileReductionUsingForOp step, LinalgOp op) {
  auto sizes = extractFromIntegerArrayAttr<int64_t>(step.getTileSizes());
  if (llvm::any_of(sizes, [](int64_t size) { return size < 0 || size > kMaxSize; }))
    return "a size that is negative or huge";
  return checkSumTiling(op, sizes, step.getReductionDims());
}

static Obstacle check(TileReductionUsingForallOp step, LinalgOp op) {
  if (!step.getTileSizes().empty())
    return "tile sizes beside its numbers of threads";
  return checkSumTiling(op, step.getNumThreads(), step.getReductionDims());
}

static Obstacle check(VectorizeOp step, LinalgOp op) {
  ArrayRef<int64_t> sizes = step.getStaticVectorSizes();
  if (step.getAssumeDynamicDimsMatchVecSizes())
    return "an assumption about sizes";
  if (sizes.empty())
    return op.hasDynamicShape() ? "no sizes for an op whose own vary" : checkReads(op);
  if (sizes.size() != op.getNumLoops())
    return "not one size for each loop of its op";
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (failed(findMostTrips(op, loop)))
      return "a loop of no known bound";
  Obstacle obstacle = checkIndices(op, /*mayBeSums=*/false);
  return obstacle.empty() ? checkReads(op) : obstacle;
}

static Obstacle check(PadOp step, LinalgOp op) {
  if (step.getPaddingValues().size() != op->getNumOperands())
    return "not one padding value for each operand";
  for (auto [value, type] : llvm::zip_equal(step.getPaddingValues(), op->getOperandTypes()))
    if (!isa<FloatAttr, IntegerAttr>(value) || !isa<TensorType>(type))
      return "a padding value that is no number, or an operand that is no tensor";
  if (llvm::is_contained(step.getStaticPadToMultipleOf(), 0) || step.getUsePrescribedTensorShapes())
    return "a multiple of 0, or prescribed shapes";
  for (int64_t loop : extractFromIntegerArrayAttr<int64_t>(step.getPaddingDimensions()))
    if (loop < 0 || loop >= op.getNumLoops())
      return "a dimension that its op lacks";
  return op.hasIndexSemantics() ? "an op that reads its position"
                                : checkIndices(op, /*mayBeSums=*/false);
}

static Obstacle check(PackOp, LinalgOp op) {
  // It pads with zeros, which only a sum of products ignores.
  if (op.hasIndexSemantics() || op.hasDynamicShape() ||
      (op.getNumReductionLoops() != 0 &&
       !isa<linalg::MatmulOp, linalg::BatchMatmulOp, linalg::ContractOp>(op)))
    return "an op that is neither a product nor element-wise, or whose sizes vary";
  return checkIndices(op, /*mayBeSums=*/false);
}

static Obstacle check(InterchangeOp step, LinalgOp op) {
  return step.getIteratorInterchange().size() == op.getNumLoops()
             ? ""
             : "an order that is no permutation of its op's loops";
}

static Obstacle check(ConvertConv2DToImg2ColOp, LinalgOp op) {
  return op.hasDynamicShape() ? "an op whose sizes vary" : "";
}

static Obstacle checkUnrolling(LoopUnrollOp step, Operation *target) {
  uint64_t ops = 0;
  target->walk([&](Operation *) { ++ops; });
  return step.getFactor() > kMaxUnrolledOps / ops
             ? "a factor that makes over " + std::to_string(kMaxUnrolledOps) + " ops"
             : "";
}

/// Upstream runs the first trip whether or not there is one.
static Obstacle checkPeeling(LoopPeelOp step, Operation *target) {
  auto loop = dyn_cast<scf::ForOp>(target);
  bool hasTrip = loop && loop.getStaticTripCount().value_or(APInt()) != 0;
  return step.getPeelFront() && !hasTrip ? "a loop that may have no first trip" : "";
}

/// Whether an op, its dialect or a pass gives the attribute a meaning.
static bool hasMeaning(StringRef name, Operation *op) {
  auto [prefix, rest] = name.split('.');
  if (!rest.empty())
    return llvm::is_contained({"jax", "mhlo", "xla"}, prefix) ||
           op->getContext()->getLoadedDialect(prefix);
  return llvm::is_contained(op->getName().getAttributeNames(), name) || op->getInherentAttr(name) ||
         name.empty() || name.starts_with("__") || name.starts_with("sym_") ||
         name == "indices_of_shape_operands";
}

static Obstacle checkAnnotation(AnnotateOp step, Operation *target) {
  return hasMeaning(step.getName(), target)
             ? ("the op's own attribute '" + step.getName() + "' to set").str()
             : "";
}

static Obstacle checkFusion(FuseIntoContainingOp step, Operation *producer, TransformState &state) {
  for (Operation *loop : state.getPayloadOps(step.getContainingOp()))
    if (!isa<scf::ForallOp>(loop) || loop->isAncestor(producer))
      return "no 'scf.forall' after its producer to fuse into";
  auto op = dyn_cast<LinalgOp>(producer);
  return op && op.getNumDpsInits() == 1 ? checkIndices(op, /*mayBeSums=*/true)
                                        : "a producer that is no linalg op of one result";
}

static Obstacle checkTarget(Operation *step, Operation *target, TransformState &state) {
  return TypeSwitch<Operation *, Obstacle>(step)
      .Case<TileUsingForOp, TileUsingForallOp, FuseOp, TileReductionUsingForOp,
            TileReductionUsingForallOp, VectorizeOp, PadOp, PackOp, InterchangeOp,
            ConvertConv2DToImg2ColOp>([&](auto typed) -> Obstacle {
        if (auto op = dyn_cast<LinalgOp>(target))
          return check(typed, op);
        return ("'" + target->getName().getStringRef() + "' in place of a linalg op").str();
      })
      .Case([&](VectorizeChildrenAndApplyPatternsOp) { return checkReads(target); })
      .Case([&](FuseIntoContainingOp op) { return checkFusion(op, target, state); })
      .Case([&](LoopUnrollOp op) { return checkUnrolling(op, target); })
      .Case([&](LoopPeelOp op) { return checkPeeling(op, target); })
      .Case([&](AnnotateOp op) { return checkAnnotation(op, target); })
      .Case(
          [&](AlternativesOp) { return isa<ModuleOp>(target) ? "the whole program as scope" : ""; })
      .Default(Obstacle());
}

static int64_t countEntries(Value handle, TransformState &state) {
  if (isa<TransformHandleTypeInterface>(handle.getType()))
    return llvm::range_size(state.getPayloadOps(handle));
  return isa<TransformParamTypeInterface>(handle.getType())
             ? state.getParams(handle).size()
             : llvm::range_size(state.getPayloadValues(handle));
}

static bool isSize(Attribute value) {
  auto size = dyn_cast<IntegerAttr>(value);
  return size && size.getValue().sge(1) && size.getValue().sle(kMaxSize);
}

static Obstacle checkSplit(SplitHandleOp step, TransformState &state) {
  int64_t entries = countEntries(step.getHandle(), state);
  return step.getOverflowResult() && entries < step.getNumResults() &&
                 (entries == 0 || !step.getFailOnPayloadTooSmall())
             ? "an 'overflow_result', and fewer entries than results"
             : "";
}

static Obstacle checkSizeArguments(Operation *step, TransformState &state) {
  for (Value size : step->getOperands().drop_front())
    if (!isa<TileUsingForOp, TileUsingForallOp>(step) || !isa<ParamType>(size.getType()) ||
        !llvm::all_of(state.getParams(size), isSize))
      return "a size that is neither a number nor a positive '!transform.param'";
  auto isWild = [&](int64_t size) {
    return ShapedType::isDynamic(size) ? step->getNumOperands() == 1 : size < 0 || size > kMaxSize;
  };
  for (NamedAttribute attribute : step->getAttrDictionary())
    if (auto sizes = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
        sizes && llvm::any_of(sizes.asArrayRef(), isWild))
      return "a size that is negative or huge";
  return {};
}

static Obstacle checkArguments(Operation *step, TransformState &state) {
  int64_t copies = isa<ReplicateOp>(step) ? countEntries(step->getOperand(0), state) : 1;
  for (int64_t entries = 0; Value handle : step->getOperands())
    if ((entries += copies * countEntries(handle, state)) > kMaxHandleSize)
      return "handles of over " + std::to_string(kMaxHandleSize) + " entries";

  auto checkPosition = [](int64_t position) { return position < 0 ? "a negative position" : ""; };
  return TypeSwitch<Operation *, Obstacle>(step)
      .Case<TileUsingForOp, TileUsingForallOp, FuseOp, TileReductionUsingForallOp, VectorizeOp,
            PadOp, PackOp>([&](auto) { return checkSizeArguments(step, state); })
      .Case([&](GetProducerOfOperand op) { return checkPosition(op.getOperandNumber()); })
      .Case([&](GetConsumersOfResult op) { return checkPosition(op.getResultNumber()); })
      .Case([&](SplitHandleOp op) { return checkSplit(op, state); })
      .Case<ReplicateOp, ForeachOp>([](Operation *op) {
        return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TransformValueHandleTypeInterface>)
                   ? "a handle to values"
                   : "";
      })
      .Case([](AlternativesOp op) { return op.getScope() ? "" : "the whole program as scope"; })
      .Case([](ApplyRegisteredPassOp op) { return op.getOptions().empty() ? "" : "options"; })
      .Default(Obstacle());
}

/// An op that is consumed twice leaves the step's results undefined, and one that is changed may
/// take those inside it along.
static Obstacle checkOverlap(TransformOpInterface step, Value handle, TransformState &state) {
  bool mayRepeat = step.allowsRepeatedHandleOperands() || !isHandleConsumed(handle, step);
  bool mayNest = !schedules(step);
  DenseSet<Operation *> earlier;
  for (Operation *op : state.getPayloadOps(handle)) {
    for (Operation *outer = op->getParentOp(); outer && !mayNest; outer = outer->getParentOp())
      if (earlier.contains(outer))
        return "an op after one that holds it";
    if (!earlier.insert(op).second && !(mayRepeat && mayNest))
      return "the same op twice";
  }
  return {};
}

bool tenon::schedules(Operation *step) {
  StringRef name = step->getName().getStringRef();
  return !isa<MatchOp>(step) &&
         (name.starts_with("transform.structured.") || name.starts_with("transform.loop.") ||
          name.starts_with("transform.apply_"));
}

LogicalResult tenon::checkUntrustedStep(Operation *step, TransformState &state) {
  Obstacle obstacle = checkArguments(step, state);
  for (Value handle : step->getOperands())
    if (obstacle.empty() && isa<TransformHandleTypeInterface>(handle.getType()))
      obstacle = checkOverlap(cast<TransformOpInterface>(step), handle, state);
  if (step->getNumOperands() != 0 &&
      isa<TransformHandleTypeInterface>(step->getOperand(0).getType()))
    for (Operation *target : state.getPayloadOps(step->getOperand(0)))
      if (obstacle.empty())
        obstacle = checkTarget(step, target, state);
  if (obstacle.empty())
    return success();
  return refuseUntrusted(step->getLoc(), step->getName().getStringRef() + " has " + obstacle);
}
