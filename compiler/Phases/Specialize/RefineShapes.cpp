// One pass over the program in the order in which it runs. Each op meets its operands' final types
// and constants, so nothing is visited twice, and a function once for each distinct way to call it.
#include "Core/Extents/StaticForms.h"
#include "Core/Mesh/Mesh.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/SmallConstants.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Specialize/Passes.h"
#include "Phases/Specialize/Refine.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_REFINESHAPESPASS
#include "Phases/Specialize/Passes.h.inc"

/// The depth of calls and regions within each other, which the compiler's stack must hold.
constexpr int kMaxDepth = 10'000;

/// Whether a value of this type may take part in computing a shape or choosing a branch.
static bool mayHoldSizes(Value value) {
  return isa<RankedTensorType>(value.getType()) && isSmall(value) &&
         (getElementType(value).isIntOrIndex() || getRank(value) == 0);
}

/// The constant that `value` is, if it is worth passing from one function to another.
static DenseElementsAttr matchPassedConstant(Value value) {
  DenseElementsAttr constant;
  if (mayHoldSizes(value) && getElementType(value).isIntOrIndex())
    matchPattern(value, m_Constant(&constant));
  return constant;
}

static void replaceByConstant(OpBuilder &builder, Value value, Attribute constant) {
  builder.setInsertionPointAfterValue(value);
  value.replaceAllUsesWith(stablehlo::ConstantOp::create(builder, value.getLoc(), constant));
}

static bool isShapeAssertion(Operation *op) {
  auto call = dyn_cast<CustomCallOp>(op);
  return call && call.getCallTargetName() == "shape_assertion";
}

/// Puts `values[i]` in the place of each `{i}`.
static std::string fillIn(StringRef text, ArrayRef<int64_t> values) {
  std::string filled;
  while (!text.empty()) {
    StringRef rest = text;
    size_t index = 0;
    bool isSlot = rest.consume_front("{") && !rest.consumeInteger(10, index) &&
                  rest.consume_front("}") && index < values.size();
    filled += isSlot ? std::to_string(values[index]) : text.take_front().str();
    text = isSlot ? rest : text.drop_front();
  }
  return filled;
}

/// One that is malformed or not yet decided stays, for --tenon-bind-extents.
static LogicalResult decideAssertion(Operation *op) {
  auto message = op->getAttrOfType<StringAttr>("error_message");
  if (!message || op->getNumResults() != 0 || op->getNumOperands() == 0)
    return success();
  Dims values;
  for (Value operand : op->getOperands()) {
    std::optional<Dims> value = matchSizes(operand);
    if (!value || getRank(operand) != 0)
      return success();
    values.push_back(value->front());
  }
  if (!getElementType(op->getOperand(0)).isInteger(1))
    return success();
  if (values.front() == 0)
    return emitError(op->getLoc(), fillIn(message, ArrayRef(values).drop_front()));
  op->erase();
  return success();
}

namespace {

class Refiner {
public:
  explicit Refiner(ModuleOp module) : symbols(module), rewriter(module.getContext()) {}

  /// The types of the block's arguments are final. Makes the function's type follow its body.
  LogicalResult refineFunction(func::FuncOp function);

private:
  LogicalResult refineBlock(Block &block);
  LogicalResult refineOp(Operation *op);
  LogicalResult refineLoop(WhileOp loop);
  LogicalResult refineBranches(Operation *op);
  LogicalResult refineCall(func::CallOp call);
  LogicalResult refineComposite(CompositeOp composite);
  LogicalResult refineManual(sdy::ManualComputationOp op);
  LogicalResult makeStatic(Operation *op);
  void fold(Operation *op);
  FailureOr<func::FuncOp> instantiate(Operation *user, func::FuncOp callee, TypeRange types,
                                      ArrayRef<Attribute> constants);

  SymbolTable symbols;
  IRRewriter rewriter;
  /// By function, argument types, and the constant or UnitAttr for each argument.
  DenseMap<std::tuple<Operation *, Type, Attribute>, func::FuncOp> instances;
  DenseSet<Operation *> active;
  int64_t visited = 0;
  int depth = 0;
};

} // namespace

FailureOr<func::FuncOp> Refiner::instantiate(Operation *user, func::FuncOp callee, TypeRange types,
                                             ArrayRef<Attribute> constants) {
  std::tuple key{callee.getOperation(), Type(rewriter.getTupleType(types)),
                 Attribute(rewriter.getArrayAttr(constants))};
  if (func::FuncOp known = instances.lookup(key))
    return known;
  if (callee.isPublic() || !active.insert(callee).second)
    return emitError(user->getLoc()) << "recursion is not supported: '" << callee.getName()
                                     << "' calls itself; use stablehlo.while";
  func::FuncOp instance = callee.clone();
  symbols.insert(instance, std::next(callee->getIterator()));
  for (auto [argument, type, constant] : llvm::zip(instance.getArguments(), types, constants)) {
    argument.setType(type);
    if (!isa<UnitAttr>(constant))
      replaceByConstant(rewriter, argument, constant);
  }
  if (failed(refineFunction(instance)))
    return failure();
  active.erase(callee);
  return instances[key] = instance;
}

LogicalResult Refiner::refineCall(func::CallOp call) {
  auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
  if (!callee.getBody().hasOneBlock())
    return llvm::equal(call.getOperandTypes(), callee.getArgumentTypes())
               ? success()
               : checkBody(callee, call.getLoc());
  auto constants = llvm::map_to_vector(call.getOperands(), [&](Value operand) -> Attribute {
    Attribute constant = matchPassedConstant(operand);
    return constant ? constant : rewriter.getUnitAttr();
  });
  FailureOr<func::FuncOp> instance = instantiate(call, callee, call.getOperandTypes(), constants);
  if (failed(instance))
    return failure();
  call.setCallee(instance->getName());
  for (auto [result, returned] :
       llvm::zip_equal(call.getResults(), getTerminator(instance->getBody())->getOperands())) {
    result.setType(returned.getType());
    if (Attribute constant = matchPassedConstant(returned))
      replaceByConstant(rewriter, result, constant);
  }
  return success();
}

/// A handler may take the composite, so the decomposition gives its results only their shapes, and
/// stays a function of every operand but JAX's platform and dimensions.
LogicalResult Refiner::refineComposite(CompositeOp composite) {
  auto callee = symbols.lookup<func::FuncOp>(composite.getDecomposition());
  SmallVector<Type> types;
  SmallVector<Attribute> constants;
  for (auto [index, operand, declared] :
       llvm::enumerate(composite.getInputs(), callee.getArgumentTypes())) {
    if (!types.emplace_back(refineType(composite, declared, operand.getType())))
      return failure();
    Attribute constant = matchPassedConstant(operand);
    bool isGlobal = constant && callee.getArgAttr(index, kGlobalConstantAttrName);
    constants.push_back(isGlobal ? constant : rewriter.getUnitAttr());
  }
  if (!callee.getBody().hasOneBlock())
    return success();
  FailureOr<func::FuncOp> instance = instantiate(composite, callee, types, constants);
  if (failed(instance))
    return failure();
  composite.setDecomposition(instance->getName());
  return refineTypes(composite, composite.getResults(), instance->getResultTypes());
}

LogicalResult Refiner::refineLoop(WhileOp loop) {
  if (failed(refineResults(loop)))
    return failure();
  for (Region &region : loop->getRegions())
    if (failed(refineTypes(loop, region.getArguments(), loop.getResultTypes())) ||
        failed(refineBlock(region.front())))
      return failure();
  for (auto [first, next] : llvm::zip_equal(loop.getBody().getArgumentTypes(),
                                            getTerminator(loop.getBody())->getOperandTypes()))
    if (!areCompatible(first, next))
      return refuse(loop) << " is not supported with a carry that changes shape, from " << first
                          << " to " << next;
  return verifyAlone(loop);
}

LogicalResult Refiner::refineBranches(Operation *op) {
  auto getYielded = [](Region &region) { return getTerminator(region)->getOperandTypes(); };
  if (std::optional<Dims> selector = matchSizes(op->getOperand(0))) {
    // An index out of range selects the last case.
    Region &taken = op->getRegion(
        isa<IfOp>(op) ? selector->front() == 0
                      : std::min<uint64_t>(selector->front(), op->getNumRegions() - 1));
    if (failed(refineBlock(taken.front())) ||
        failed(refineTypes(op, op->getResults(), getYielded(taken))))
      return failure();
    // A result may state sizes that the branch does not.
    Operation *yield = getTerminator(taken);
    rewriter.setInsertionPoint(yield);
    SmallVector<Value> leaves = unpackTuples(rewriter, yield->getOperands());
    for (auto [leaf, type] : llvm::zip_equal(leaves, getLeafTypes(op->getResultTypes())))
      if (leaf.getType() != type)
        leaf = ConvertOp::create(rewriter, op->getLoc(), type, leaf);
    yield->setOperands(packTuples(rewriter, op->getLoc(), op->getResultTypes(), leaves));
    replaceByRegion(rewriter, op, taken);
    return success();
  }

  for (Region &region : op->getRegions())
    if (failed(refineBlock(region.front())))
      return failure();
  for (OpResult result : op->getResults()) {
    auto types = llvm::map_range(op->getRegions(), [&](Region &region) {
      return getYielded(region)[result.getResultNumber()];
    });
    if (llvm::all_equal(types) && failed(refineTypes(op, result, *types.begin())))
      return failure();
  }
  return verifyAlone(op);
}

/// Refines a shard by its whole tensor, or the other way round.
static LogicalResult refineAcrossCut(sdy::ManualComputationOp op, sdy::TensorShardingAttr sharding,
                                     Value value, Value known, bool isShard) {
  if (!isa<RankedTensorType>(value.getType()) || !isa<RankedTensorType>(known.getType()))
    return success();
  FailureOr<Tiling> tiling = Tiling::get(op, sharding, getType(isShard ? known : value));
  if (failed(tiling))
    return failure();
  Dims shape =
      isShard ? tiling->getShardShape(getSizes(known)) : tiling->getWholeShape(getSizes(known));
  if (failed(refineTypes(op, value, getType(known).clone(shape))))
    return failure();
  // JAX passes the values of its symbolic dimensions in this way.
  DenseElementsAttr constant = matchPassedConstant(known);
  if (isShard && constant && value.getType() == known.getType() &&
      tiling->summands.front().size() == 1) {
    OpBuilder builder(op.getContext());
    replaceByConstant(builder, value, constant);
  }
  return success();
}

LogicalResult Refiner::refineManual(sdy::ManualComputationOp op) {
  for (auto [shard, whole, sharding] : llvm::zip_equal(op.getBody().getArguments(), op.getTensors(),
                                                       op.getInShardings().getShardings()))
    if (failed(refineAcrossCut(op, sharding, shard, whole, /*isShard=*/true)))
      return failure();
  if (failed(refineBlock(op.getBody().front())))
    return failure();
  for (auto [whole, shard, sharding] :
       llvm::zip_equal(op.getResults(), getTerminator(op.getBody())->getOperands(),
                       op.getOutShardings().getShardings()))
    if (failed(refineAcrossCut(op, sharding, whole, shard, /*isShard=*/false)))
      return failure();
  return success();
}

LogicalResult Refiner::makeStatic(Operation *op) {
  Operation *previous = op->getPrevNode();
  SmallVector<Value> values = buildStaticForm(op, symbols);
  if (values.empty())
    return success();
  Block::iterator first = previous ? std::next(previous->getIterator()) : op->getBlock()->begin();
  auto built =
      llvm::to_vector(llvm::make_pointer_range(llvm::make_range(first, op->getIterator())));
  rewriter.replaceOp(op, values);
  return success(llvm::all_of(built, [&](Operation *next) { return succeeded(refineOp(next)); }));
}

void Refiner::fold(Operation *op) {
  if (op->getNumResults() != 1 || !mayHoldSizes(op->getResult(0)))
    return;
  SmallVector<OpFoldResult> folded;
  if (isa<GetDimensionSizeOp, GetTupleElementOp>(op))
    (void)op->fold(folded);
  else if (Attribute constant = computeSmallConstant(op))
    folded.push_back(constant);
  if (folded.empty())
    return;
  if (auto value = dyn_cast<Value>(folded.front()))
    op->getResult(0).replaceAllUsesWith(value);
  else
    replaceByConstant(rewriter, op->getResult(0), cast<Attribute>(folded.front()));
  op->erase();
}

LogicalResult Refiner::refineOp(Operation *op) {
  if (++visited > kMaxOperations)
    return emitError(op->getLoc()) << "the program has too many operations once its calls are "
                                   << "inlined; the limit is " << kMaxOperations;
  if (isa<stablehlo::ConstantOp>(op))
    return success();
  if (auto call = dyn_cast<func::CallOp>(op))
    return refineCall(call);
  if (auto composite = dyn_cast<CompositeOp>(op))
    return refineComposite(composite);
  if (auto loop = dyn_cast<WhileOp>(op))
    return refineLoop(loop);
  if (isControlFlow(op))
    return refineBranches(op);
  if (auto manual = dyn_cast<sdy::ManualComputationOp>(op))
    return refineManual(manual);
  if (isShapeAssertion(op))
    return decideAssertion(op);
  if (failed(refineResults(op)))
    return failure();
  if (hasStaticForm(op))
    return makeStatic(op);
  for (Region &region : op->getRegions())
    if (region.hasOneBlock() && !isa<SymbolOpInterface>(op) && failed(refineBlock(region.front())))
      return failure();
  fold(op);
  return success();
}

LogicalResult Refiner::refineBlock(Block &block) {
  llvm::scope_exit leave([&] { --depth; });
  if (++depth > kMaxDepth)
    return emitError(block.getParentOp()->getLoc())
           << "calls and regions nest too deep; the limit is " << kMaxDepth;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    if (failed(refineOp(op)))
      return failure();
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
  return success();
}

LogicalResult Refiner::refineFunction(func::FuncOp function) {
  Block &body = function.front();
  if (failed(refineBlock(body)))
    return failure();
  function.setFunctionType(
      rewriter.getFunctionType(body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  return success();
}

/// `type` with the next of `extents` for each `?`, and no bounds.
static Type fillInExtents(Type type, ArrayRef<int64_t> &extents) {
  if (auto tuple = dyn_cast<TupleType>(type))
    return TupleType::get(type.getContext(), llvm::map_to_vector(tuple, [&](Type element) {
                            return fillInExtents(element, extents);
                          }));
  if (!isDynamicType(type))
    return type;
  Dims shape(cast<RankedTensorType>(type).getShape());
  for (int64_t &size : shape)
    if (ShapedType::isDynamic(size))
      size = extents.consume_front();
  return RankedTensorType::get(shape, getElementTypeOrSelf(type));
}

static LogicalResult setArgumentShapes(func::FuncOp entry, ArrayRef<int64_t> extents) {
  size_t expected = 0;
  for (Type leaf : getLeafTypes(entry.getArgumentTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(leaf))
      expected += tensor.getNumDynamicDims();
  if (extents.size() != expected || llvm::any_of(extents, [](int64_t size) { return size < 0; }))
    return refuse(entry) << " expects " << expected << " sizes of at least 0, one for each '?'";
  auto types = llvm::map_to_vector(entry.getArgumentTypes(),
                                   [&](Type type) { return fillInExtents(type, extents); });
  return refineTypes(entry, entry.getArguments(), types);
}

/// CHLO verifies without ranks, which importing has inferred wherever it could.
static LogicalResult checkRanks(ModuleOp module) {
  auto visit = [](Operation *op) -> WalkResult {
    if (isa_and_present<chlo::ChloDialect>(op->getDialect()))
      for (TypeRange types : {TypeRange(op->getOperands()), TypeRange(op->getResults())})
        for (Type type : types)
          if (isa<UnrankedTensorType>(type))
            return checkTensorType(op, type);
    return success();
  };
  return failure(module.walk(visit).wasInterrupted());
}

static bool needsRefinement(ModuleOp module) {
  auto visit = [](Operation *op) {
    bool needs = hasStaticForm(op) || isShapeAssertion(op) ||
                 llvm::any_of(op->getResultTypes(), isDynamicType);
    // A fixed platform index reaches its branches directly, or through such an argument.
    if (auto function = dyn_cast<func::FuncOp>(op))
      needs = llvm::any_of(llvm::seq(function.getNumArguments()), [&](unsigned index) {
        return isDynamicType(function.getArgumentTypes()[index]) ||
               function.getArgAttr(index, kGlobalConstantAttrName);
      });
    else if (isa<IfOp, CaseOp>(op))
      needs = needs || matchSizes(op->getOperand(0));
    return needs ? WalkResult::interrupt() : WalkResult::advance();
  };
  return module.walk(visit).wasInterrupted();
}

namespace {
struct RefineShapesPass : impl::RefineShapesPassBase<RefineShapesPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkRanks(getOperation())))
      return signalPassFailure();
    if (extents.empty() && !needsRefinement(getOperation()))
      return;
    Refiner refiner(getOperation());
    for (func::FuncOp entry : llvm::filter_to_vector(getOperation().getOps<func::FuncOp>(),
                                                     [](func::FuncOp f) { return f.isPublic(); }))
      if (failed(checkBody(entry, entry.getLoc())) ||
          (!extents.empty() && failed(setArgumentShapes(entry, extents))) ||
          failed(refiner.refineFunction(entry)))
        return signalPassFailure();
  }
};
} // namespace

} // namespace tenon
