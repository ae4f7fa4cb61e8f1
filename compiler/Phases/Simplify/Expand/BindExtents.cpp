#include "Core/Extents/Rules.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Simplify/Expand/SizedCalls.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_BINDEXTENTSPASS
#include "Phases/Simplify/Passes.h.inc"

static bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

static bool isUnbound(Value value) {
  return isTensor(value) && (!isStatic(value) || getType(value).getEncoding());
}

static bool isShapeAssertion(Operation *op) {
  auto call = dyn_cast<CustomCallOp>(op);
  return call && call.getCallTargetName() == "shape_assertion";
}

static void setShape(Value value, ArrayRef<AffineExpr> shape) {
  value.setType(getTensorType(shape, getElementType(value)));
}

namespace {

class Binder {
public:
  explicit Binder(MLIRContext *context) : builder(context), solver(context), shapes(solver) {}
  LogicalResult bind(func::FuncOp function);

private:
  LogicalResult bind(Block &block);
  LogicalResult bind(Operation *op);
  LogicalResult bindResults(Operation *op);
  LogicalResult bindLoop(WhileOp loop);
  LogicalResult bindBranches(Operation *op);
  LogicalResult bindShapeOperands(Operation *op);
  LogicalResult bindSizedCall(CustomCallOp call);
  LogicalResult bindAssertion(CustomCallOp call);
  bool bindBroadcast(CustomCallOp assertion);
  void learnFrom(CustomCallOp assertion, CompareOp compare);
  LogicalResult bindNestedAssertion(CustomCallOp call, CompareOp compare);
  LogicalResult bindNativeCall(NativeCallOp call);
  void bindDimensionSize(GetDimensionSizeOp op);
  void replace(Operation *op, Value value);
  void keepDeclaredSizes(Operation *op, Value value, Type declared);

  OpBuilder builder;
  ExtentSolver solver;
  ShapeArithmetic shapes;
  /// Whether no op so far has had a result with a run-time extent.
  bool isAtStart = true;
  /// Erased last, because `shapes` remembers values by their address.
  SmallVector<Operation *> replaced;
};

} // namespace

void Binder::replace(Operation *op, Value value) {
  if (value)
    op->getResult(0).replaceAllUsesWith(value);
  replaced.push_back(op);
}

/// The users of `value` were verified against the sizes in `declared`, so they keep seeing them.
void Binder::keepDeclaredSizes(Operation *op, Value value, Type declared) {
  Extents shape = solver.refine(op, getExtents(value), declared);
  Type type = getTensorType(shape, getElementType(value));
  if (type == value.getType())
    return;
  builder.setInsertionPointAfter(op);
  auto reshape = stablehlo::ReshapeOp::create(builder, op->getLoc(), type, value);
  value.replaceAllUsesExcept(reshape.getResult(), reshape);
}

LogicalResult Binder::bindResults(Operation *op) {
  bool onTensors = llvm::all_of(op->getOperands(), isTensor);
  std::optional<Extents> shape = onTensors ? inferExtents(op, solver) : std::nullopt;
  if (!shape) {
    auto isUnknown = [&](Value value) {
      return isUnbound(value) &&
             !llvm::all_of(solver.getShape(value), llvm::IsaPred<AffineConstantExpr>);
    };
    if (llvm::any_of(op->getOperands(), isUnknown) || llvm::any_of(op->getResults(), isUnbound))
      return refuse(op) << " is not supported with these dynamic sizes; use static shapes";
    return success();
  }
  for (Value result : op->getResults()) {
    Type declared = result.getType();
    setShape(result, *shape);
    keepDeclaredSizes(op, result, declared);
  }
  return success();
}

LogicalResult Binder::bindLoop(WhileOp loop) {
  auto carries = llvm::filter_to_vector(loop->getResults(), isTensor);
  for (OpResult result : carries) {
    unsigned index = result.getResultNumber();
    Value views[] = {result, loop.getCond().getArgument(index), loop.getBody().getArgument(index)};
    Extents shape = getExtents(loop->getOperand(index));
    for (Value view : views)
      shape = solver.refine(loop, shape, view.getType());
    solver.conform(loop->getOpOperand(index), shape);
    for (Value view : views)
      setShape(view, shape);
  }
  if (failed(bind(loop.getCond().front())) || failed(bind(loop.getBody().front())))
    return failure();
  for (OpResult result : carries)
    solver.conform(getTerminator(loop.getBody())->getOpOperand(result.getResultNumber()),
                   getExtents(result));
  return success();
}

LogicalResult Binder::bindBranches(Operation *op) {
  for (Region &region : op->getRegions())
    if (failed(bind(region.front())))
      return failure();
  for (OpResult result : llvm::make_filter_range(op->getResults(), isTensor)) {
    unsigned index = result.getResultNumber();
    Value first = getTerminator(op->getRegion(0))->getOperand(index);
    setShape(result, solver.refine(op, getExtents(first), result.getType()));
    for (Region &region : op->getRegions())
      solver.conform(getTerminator(region)->getOpOperand(index), getExtents(result));
  }
  return success();
}

LogicalResult Binder::bindShapeOperands(Operation *op) {
  checkDataOperands(op, shapes);
  Value value = foldShapeOperands(op, solver, shapes);
  if (!value) {
    if (!(value = foldDataOperands(op)))
      return refuse(op) << " is supported only with shape operands that are constants, or follow "
                        << "from the arguments' sizes, unless its tensors are static";
    replace(op, value);
    return value.getDefiningOp() ? verify(value.getDefiningOp()) : success();
  }
  // A static counterpart that keeps the declared result type is checked and bound like any op.
  Operation *counterpart = value.getDefiningOp();
  bool isCounterpart =
      isa_and_present<PadOp, ConvolutionOp, GatherOp, SliceOp, DynamicSliceOp>(counterpart) &&
      value.getType() == op->getResult(0).getType();
  if (isCounterpart) {
    replace(op, value);
    return failure(failed(verify(counterpart)) || failed(bindResults(counterpart)));
  }
  Extents shape = solver.refine(op, getExtents(value), op->getResult(0).getType());
  replace(op, TensorBuilder(builder, op).reshape(value, shape));
  return success();
}

LogicalResult Binder::bindSizedCall(CustomCallOp call) {
  SmallVector<Value> values = foldSizedCall(call, solver, shapes);
  if (values.empty())
    return bindResults(call);
  call->replaceAllUsesWith(values);
  replace(call, nullptr);
  // A window keeps the declared result types, so it is checked and bound like any op.
  if (auto pool = values.front().getDefiningOp<ReduceWindowOp>())
    return failure(failed(verify(pool)) || failed(bindResults(pool)));
  for (auto [value, declared] : llvm::zip_equal(values, call.getResultTypes())) {
    if (getElementTypeOrSelf(declared) != getElementType(value) ||
        failed(verifyCompatibleShape(declared, value.getType())))
      return refuse(call) << " has a result of type " << declared
                          << ", which contradicts its operands";
    if (Operation *producer = value.getDefiningOp())
      keepDeclaredSizes(producer, value, declared);
  }
  return success();
}

void Binder::bindDimensionSize(GetDimensionSizeOp op) {
  AffineExpr extent = solver.getShape(op.getOperand())[op.getDimension()];
  solver.requireAtMost(op, extent, solver.getConstant(INT32_MAX));
  TensorBuilder b(builder, op);
  auto constant = dyn_cast<AffineConstantExpr>(extent);
  Value size = constant ? b.scalar(builder.getI32Type(), constant.getValue())
                        : buildExtentValue(builder, op.getLoc(), extent, builder.getI32Type());
  shapes.define(size, extent);
  replace(op, size);
}

/// Only the start of a call can fail a check, so this is required as an op's own demands are.
LogicalResult Binder::bindNestedAssertion(CustomCallOp call, CompareOp compare) {
  std::optional<Extents> a, b;
  if (compare && getElementType(compare.getLhs()).isSignlessInteger()) {
    a = shapes.evaluate(compare.getLhs());
    b = shapes.evaluate(compare.getRhs());
  }
  if (a && b && compare.getComparisonDirection() == ComparisonDirection::EQ)
    solver.requireEqual(call, a->front(), b->front());
  else if (a && b && compare.getComparisonDirection() == ComparisonDirection::GE)
    solver.requireAtLeast(call, a->front(), b->front());
  else
    return refuse(call) << " is supported inside a loop or branch only if it compares sizes";
  return success();
}

/// An export's constraints decide comparisons in the shapes that follow.
void Binder::learnFrom(CustomCallOp assertion, CompareOp compare) {
  std::optional<Extents> a = shapes.evaluate(compare.getLhs());
  std::optional<Extents> b = shapes.evaluate(compare.getRhs());
  if (!a || !b || isa<AffineConstantExpr>(solver.resolve(a->front() - b->front())))
    return;
  if (compare.getComparisonDirection() == ComparisonDirection::GE)
    solver.requireAtLeast(assertion, a->front(), b->front());
  if (compare.getComparisonDirection() != ComparisonDirection::EQ)
    return;
  for (AffineExpr difference : {a->front() - b->front(), b->front() - a->front()}) {
    auto rest = dyn_cast<AffineBinaryOpExpr>(solver.resolve(difference));
    if (!rest || rest.getKind() != AffineExprKind::Mod)
      continue;
    if (auto divisor = dyn_cast<AffineConstantExpr>(rest.getRHS()))
      solver.requireMultiple(assertion, rest.getLHS(), divisor.getValue());
  }
}

/// Sizes that may or may not be 1 would leave every later shape in doubt, so they must be equal.
bool Binder::bindBroadcast(CustomCallOp assertion) {
  if (!assertion->hasAttr(kBroadcastsAttrName) || assertion.getNumOperands() != 3)
    return false;
  std::optional<Extents> a = shapes.evaluate(assertion.getOperand(1));
  std::optional<Extents> b = shapes.evaluate(assertion.getOperand(2));
  if (a && b && a->front() != 1 && b->front() != 1)
    solver.requireEqual(assertion, a->front(), b->front());
  return a && b;
}

LogicalResult Binder::bindAssertion(CustomCallOp call) {
  auto message = call->getAttrOfType<StringAttr>("error_message");
  auto isScalar = [](Value value) {
    return isTensor(value) && getRank(value) == 0 && getElementType(value).isSignlessInteger();
  };
  if (!message || call->getNumResults() != 0 || call->getNumOperands() == 0 ||
      !llvm::all_of(call->getOperands(), isScalar) ||
      !getElementType(call->getOperand(0)).isInteger(1))
    return refuse(call)
           << " expects a tensor<i1>, integer scalars, an error_message and no results";

  replace(call, nullptr);
  if (bindBroadcast(call))
    return success();
  Value condition = call->getOperand(0);
  auto compare = condition.getDefiningOp<CompareOp>();
  bool isNested = !isa<func::FuncOp>(call->getParentOp());
  if (compare && compare.getComparisonDirection() == ComparisonDirection::EQ && !isNested) {
    std::optional<Extents> a = shapes.evaluate(compare.getLhs());
    std::optional<Extents> b = shapes.evaluate(compare.getRhs());
    if (a && b && solver.unify(a->front(), b->front()))
      return success();
  }
  if (shapes.evaluateConstant(condition) == Dims{1})
    return success();
  if (isNested)
    return bindNestedAssertion(call, compare);

  // What the solver requires is checked ahead of a later assertion, with a poorer message.
  if (compare && isAtStart)
    learnFrom(call, compare);

  TensorBuilder b(builder, call);
  auto extract = [&](Value scalar) -> Value {
    return tensor::ExtractOp::create(builder, call.getLoc(), scalar, ValueRange());
  };
  SmallVector<Value> values;
  for (Value value : call->getOperands().drop_front())
    values.push_back(extract(b.convert(value, builder.getI64Type())));
  CheckOp::create(builder, call.getLoc(), extract(condition), message, values);
  return success();
}

LogicalResult Binder::bindNativeCall(NativeCallOp call) {
  auto layouts = llvm::filter_to_vector(call.getResultLayouts(), llvm::IsaPred<DenseI64ArrayAttr>);
  for (auto [i, result, alias] : llvm::enumerate(call.getResults(), call.getAliases())) {
    std::optional<Extents> shape;
    if (isStatic(result))
      shape = getExtents(result);
    else if (alias >= 0)
      shape = solver.getShape(call.getInputs()[alias]);
    else if (!call.getShapes().empty() && (shape = shapes.evaluate(call.getShapes()[i])) &&
             shape->size() == getRank(result))
      shape = pick(*shape, cast<DenseI64ArrayAttr>(layouts[i]));
    if (!shape || shape->size() != getRank(result))
      return refuse(call) << " has a result of unknown size, " << result.getType()
                          << "; give it a shape operand that follows from the arguments' sizes";
    for (AffineExpr extent : *shape)
      solver.requireAtLeast(call, extent, solver.getConstant(0));
    setShape(result, solver.refine(call, *shape, result.getType()));
    if (alias >= 0)
      solver.conform(call.getInputsMutable()[alias], getExtents(result));
  }
  call.getShapesMutable().clear();
  return success();
}

LogicalResult Binder::bind(Operation *op) {
  if (auto call = dyn_cast<NativeCallOp>(op))
    return bindNativeCall(call);
  if (auto loop = dyn_cast<WhileOp>(op))
    return bindLoop(loop);
  if (isControlFlow(op))
    return bindBranches(op);
  if (hasShapeOperands(op))
    return bindShapeOperands(op);
  if (isShapeAssertion(op))
    return bindAssertion(cast<CustomCallOp>(op));
  if (auto call = dyn_cast<CustomCallOp>(op))
    return bindSizedCall(call);
  if (auto size = dyn_cast<GetDimensionSizeOp>(op)) {
    bindDimensionSize(size);
    return success();
  }
  for (Region &region : op->getRegions())
    if (llvm::any_of(region.getArguments(), isUnbound) ||
        llvm::any_of(region.getOps(),
                     [](Operation &inner) { return llvm::any_of(inner.getResults(), isUnbound); }))
      return refuse(op) << " is not supported with dynamic sizes in its region";
  return bindResults(op);
}

LogicalResult Binder::bind(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block.without_terminator()))) {
    isAtStart &= llvm::none_of(op->getResults(), isUnbound);
    if (failed(bind(op)))
      return failure();
  }
  return success();
}

LogicalResult Binder::bind(func::FuncOp function) {
  for (Value argument : llvm::make_filter_range(function.getArguments(), isTensor))
    setShape(argument, llvm::map_to_vector(getSizes(argument), [&](int64_t size) {
               return ShapedType::isDynamic(size) ? solver.addSymbol() : solver.getConstant(size);
             }));
  if (failed(bind(function.front())))
    return failure();
  for (Operation *op : replaced)
    op->erase();
  // Sizes that became static may contradict an op's attributes.
  return failure(failed(solver.finish(function)) || failed(verify(function)));
}

/// Checks the limits that the arithmetic on shapes relies on, here and in the passes that follow.
static LogicalResult checkTensorTypes(func::FuncOp function) {
  auto check = [](Operation *op, TypeRange types) {
    return llvm::all_of(types, [&](Type type) {
      bool isShapeConstant = isa<stablehlo::ConstantOp>(op) && getElementTypeOrSelf(type).isIndex();
      return !isa<TensorType>(type) || isShapeConstant || succeeded(checkTensorType(op, type));
    });
  };
  WalkResult result = function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool valid = check(op, op->getResultTypes());
    for (Region &region : op->getRegions())
      valid = valid && check(op, region.getArgumentTypes());
    return WalkResult(success(valid));
  });
  return failure(result.wasInterrupted());
}

static bool needsBinding(func::FuncOp function) {
  auto visit = [](Operation *op) {
    bool needs = hasShapeOperands(op) || isShapeAssertion(op) || isa<GetDimensionSizeOp>(op) ||
                 llvm::any_of(op->getResults(), isUnbound);
    if (auto call = dyn_cast<NativeCallOp>(op))
      needs = needs || !call.getShapes().empty();
    for (Region &region : op->getRegions())
      needs = needs || llvm::any_of(region.getArguments(), isUnbound);
    return needs ? WalkResult::interrupt() : WalkResult::advance();
  };
  return function.walk(visit).wasInterrupted();
}

namespace {
struct BindExtentsPass : impl::BindExtentsPassBase<BindExtentsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(checkTensorTypes(function)))
      return signalPassFailure();
    bool isPolymorphic = llvm::any_of(function.getArguments(), isUnbound);
    ScopedDiagnosticHandler advise(&getContext(), [&](Diagnostic &error) {
      if (isPolymorphic)
        error.attachNote() << "one library for every size allows less than `tenon run` and a call "
                              "from Python, which compile for the shapes of their arguments";
      return failure();
    });
    if (needsBinding(function) && failed(Binder(&getContext()).bind(function)))
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
