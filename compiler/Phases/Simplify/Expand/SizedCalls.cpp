// The custom calls that JAX writes where an attribute of an op would hold a symbolic size.
#include "Phases/Simplify/Expand/SizedCalls.h"

#include "Core/Extents/Rules.h"
#include "Core/Ops/Builder.h"
#include "Dialect/StableHLO/Window.h"
#include "Phases/Simplify/Expand/Patterns.h"
#include "Phases/Simplify/Expand/RecognizeScans.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

using Values = SmallVector<Value>;

constexpr StringLiteral kReduceWindow = "stablehlo.dynamic_reduce_window";

void carryReducers(ModuleOp module, const SymbolTable &symbols) {
  module.walk([&](CustomCallOp call) {
    size_t count = call.getNumResults();
    if (call.getCallTargetName() != kReduceWindow || count == 0 ||
        call.getNumOperands() != 2 * count + 5 || call.getCalledComputations().size() != 1)
      return;
    auto reducer = symbols.lookup<func::FuncOp>(
        cast<FlatSymbolRefAttr>(call.getCalledComputations()[0]).getAttr());
    ValueRange inits = call.getInputs().slice(count, count);
    SmallVector<Type> types(inits.getTypes());
    llvm::append_range(types, inits.getTypes());
    auto isScalar = [](Value init) {
      return isa<RankedTensorType>(init.getType()) && getRank(init) == 0;
    };
    if (!reducer || !llvm::all_of(inits, isScalar) ||
        reducer.getFunctionType() != FunctionType::get(call.getContext(), types, inits.getTypes()))
      return;
    ImplicitLocOpBuilder b(call.getLoc(), call);
    auto carrier = ReduceOp::create(b, inits.getTypes(), inits, inits, Dims());
    Block *body = b.createBlock(&carrier.getBody(), {}, types,
                                SmallVector<Location>(types.size(), call.getLoc()));
    ReturnOp::create(b, func::CallOp::create(b, reducer, body->getArguments()).getResults());
    call.getInputsMutable().append(carrier.getResults());
    call.removeCalledComputationsAttr();
  });
}

namespace {
/// The sizes and the padding may be symbolic, and so stand beside the axes.
struct SizedWindow : Window {
  Extents sizes, low, high;
};
} // namespace

static std::optional<SizedWindow> evaluateWindow(ValueRange lists, size_t rank,
                                                 ShapeArithmetic &shapes) {
  std::optional<Extents> sizes = shapes.evaluate(lists[0]), padding = shapes.evaluate(lists[4]);
  if (!sizes || sizes->size() != rank || !padding || padding->size() != 2 * rank)
    return std::nullopt;
  std::array<Dims, 3> steps;
  for (auto [list, step] : llvm::zip(lists.drop_front(), steps)) {
    std::optional<Dims> known = shapes.evaluateConstant(list);
    if (!known || known->size() != rank || llvm::any_of(*known, [](int64_t n) { return n < 1; }))
      return std::nullopt;
    step = *known;
  }
  SizedWindow window{Window(Dims(rank, ShapedType::kDynamic), steps[0], steps[1], steps[2]),
                     *sizes};
  for (size_t dim : llvm::seq(rank)) {
    window.low.push_back((*padding)[2 * dim]);
    window.high.push_back((*padding)[2 * dim + 1]);
  }
  return window;
}

/// Matches windows that each cover one whole prefix, or one whole suffix, of a single dimension.
static std::optional<ScanAxis> matchScan(const SizedWindow &window, ArrayRef<AffineExpr> shape,
                                         ExtentSolver &solver) {
  std::optional<ScanAxis> axis;
  for (auto [dim, size, low, high] : llvm::enumerate(window.sizes, window.low, window.high)) {
    if (window.axes[dim].stride != 1 || window.axes[dim].isDilated())
      return std::nullopt;
    if (size == 1 && low == 0 && high == 0)
      continue;
    if (axis || size != shape[dim] || (low != 0 && high != 0) ||
        solver.resolve(low + high + 1) != size)
      return std::nullopt;
    axis = {int64_t(dim), low == 0};
  }
  return axis;
}

/// Matches one window along some dimensions, which covers them, and returns these dimensions.
static std::optional<Dims> matchReduction(const SizedWindow &window, ArrayRef<AffineExpr> shape) {
  Dims dims;
  for (auto [dim, size, low, high] : llvm::enumerate(window.sizes, window.low, window.high)) {
    if (low != 0 || high != 0 || window.axes[dim].isDilated())
      return std::nullopt;
    if (size == shape[dim])
      dims.push_back(dim);
    else if (size != 1 || window.axes[dim].stride != 1)
      return std::nullopt;
  }
  return dims;
}

/// (inputs..., inits..., sizes, strides, base dilations, window dilations, padding, carrier...)
static Values foldReduceWindow(CustomCallOp call, ExtentSolver &solver, ShapeArithmetic &shapes) {
  size_t count = call.getNumResults();
  if (count == 0 || call.getNumOperands() != 3 * count + 5)
    return {};
  auto carrier = call.getInputs().back().getDefiningOp<ReduceOp>();
  Values inputs(call.getInputs().take_front(count)), inits(call.getInputs().slice(count, count));
  Extents shape = solver.getShape(inputs.front());
  std::optional<SizedWindow> window =
      evaluateWindow(call.getInputs().drop_front(2 * count), shape.size(), shapes);
  if (!carrier || !window || !llvm::equal(carrier.getInitValues(), inits) ||
      !llvm::all_of_zip(inputs, inits, [&](Value input, Value init) {
        return getRank(input) == shape.size() && getElementType(input) == getElementType(init);
      }))
    return {};

  OpBuilder builder(call);
  if (std::optional<ScanAxis> axis = matchScan(*window, shape, solver);
      axis && count == 1 && isScalarRegion(carrier.getBody()))
    return {buildFromScans(builder, call, carrier.getBody(), inputs[0], inits[0], *axis)};

  if (std::optional<Dims> dims = matchReduction(*window, shape);
      dims && !dims->empty() && count == 1) {
    Type type =
        getTensorType(pick(shape, getOtherDims(shape.size(), *dims)), getElementType(inits[0]));
    auto reduce = ReduceOp::create(builder, call.getLoc(), TypeRange(type), inputs, inits, *dims);
    IRMapping values;
    carrier.getBody().cloneInto(&reduce.getBody(), values);
    for (int64_t dim : *dims)
      shape[dim] = solver.getConstant(1);
    return {TensorBuilder(builder, call).reshape(reduce.getResult(0), shape)};
  }

  std::optional<Dims> sizes = getConstants(window->sizes);
  if (!sizes)
    return {};
  Dims baseDilations = window->list(&Window::Axis::baseDilation);
  Dims padding = padAhead(call, inputs, inits, window->low, window->high, baseDilations, solver);
  auto pairs = RankedTensorType::get({int64_t(shape.size()), 2}, builder.getI64Type());
  auto list = [&](ArrayRef<int64_t> values) { return builder.getDenseI64ArrayAttr(values); };
  auto pool =
      ReduceWindowOp::create(builder, call.getLoc(), call.getResultTypes(), inputs, inits,
                             list(*sizes), list(window->list(&Window::Axis::stride)),
                             list(baseDilations), list(window->list(&Window::Axis::dilation)),
                             DenseIntElementsAttr::get(pairs, ArrayRef(padding)));
  IRMapping values;
  carrier.getBody().cloneInto(&pool.getBody(), values);
  return pool.getResults();
}

/// (operand, k)
static Values foldTopK(CustomCallOp call, ExtentSolver &solver, ShapeArithmetic &shapes) {
  if (call.getNumOperands() != 2 || call.getNumResults() != 2 || getRank(call.getOperand(0)) == 0 ||
      !getElementType(call.getOperand(0)).isIntOrFloat() ||
      !getElementType(call.getResult(1)).isSignlessInteger(32))
    return {};
  std::optional<Extents> k = shapes.evaluate(call.getOperand(1));
  if (!k || k->size() != 1)
    return {};
  solver.requireAtLeast(call, k->front(), solver.getConstant(0));
  solver.requireAtLeast(call, solver.getShape(call.getOperand(0)).back(), k->front());
  OpBuilder builder(call);
  return buildTopK(builder, call, call.getOperand(0), k->front());
}

Values foldSizedCall(CustomCallOp call, ExtentSolver &solver, ShapeArithmetic &shapes) {
  if (!llvm::all_of(call.getOperandTypes(), llvm::IsaPred<RankedTensorType>) ||
      !llvm::all_of(call.getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return {};
  if (call.getCallTargetName() == kReduceWindow)
    return foldReduceWindow(call, solver, shapes);
  return call.getCallTargetName() == "stablehlo.dynamic_top_k" ? foldTopK(call, solver, shapes)
                                                               : Values();
}

} // namespace tenon
