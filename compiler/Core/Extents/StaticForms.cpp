#include "Core/Extents/StaticForms.h"

#include "Core/Extents/Rules.h"
#include "Core/Ops/Builder.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/JaxAttributes.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

using Values = SmallVector<Value>;

bool isDynamicType(Type type) {
  if (auto tuple = dyn_cast<TupleType>(type))
    return llvm::any_of(tuple, isDynamicType);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

std::optional<Dims> matchSizes(Value value) {
  DenseIntElementsAttr constant;
  if (!matchPattern(value, m_Constant(&constant)) || !isSmall(value) ||
      !getElementType(value).isIntOrIndex())
    return std::nullopt;
  return llvm::map_to_vector(
      constant, [&](const APInt &size) { return toInt64(size, constant.getElementType()); });
}

static std::optional<int64_t> matchSize(Value value) {
  std::optional<Dims> sizes = matchSizes(value);
  return sizes && sizes->size() == 1 ? std::optional(sizes->front()) : std::nullopt;
}

static Operation *create(CustomCallOp call, StringRef name, ValueRange operands, TypeRange results,
                         ArrayRef<NamedAttribute> attributes, bool hasRegion = false) {
  OperationState state(call.getLoc(), name, operands, results, attributes);
  if (hasRegion)
    state.addRegion();
  return OpBuilder(call).create(state);
}

/// (operand, k)
static Operation *buildTopK(CustomCallOp call, const SymbolTable &) {
  std::optional<int64_t> k;
  if (call.getNumOperands() != 2 || !(k = matchSize(call.getOperand(1))))
    return nullptr;
  return create(call, chlo::TopKOp::getOperationName(), call.getOperand(0), call.getResultTypes(),
                NamedAttribute("k", Builder(call).getI64IntegerAttr(*k)));
}

/// (the operands of ApproxTopK..., k)
static Operation *buildApproxTopK(CustomCallOp call, const SymbolTable &) {
  std::optional<int64_t> k;
  if (call.getNumOperands() == 0 || !(k = matchSize(call.getInputs().back())) ||
      call->hasAttr("indices_of_shape_operands"))
    return nullptr;
  OpBuilder builder(call);
  auto fixed = cast<CustomCallOp>(builder.clone(*call));
  NamedAttrList config(call->getAttrOfType<DictionaryAttr>(kBackendConfigAttrName));
  config.set("top_k", builder.getI64IntegerAttr(*k));
  fixed->setAttr(kBackendConfigAttrName, config.getDictionary(call.getContext()));
  fixed.setCallTargetName("ApproxTopK");
  fixed.getInputsMutable().erase(call.getNumOperands() - 1);
  return fixed;
}

/// (state, shape)
static Operation *buildRngBitGenerator(CustomCallOp call, const SymbolTable &) {
  auto algorithm = call->getAttrOfType<RngAlgorithmAttr>("rng_algorithm");
  if (!algorithm || call.getNumOperands() != 2 || call.getNumResults() != 2 ||
      !isa<RankedTensorType>(call.getType(1)))
    return nullptr;
  std::optional<Dims> shape = matchSizes(call.getOperand(1));
  if (!shape || llvm::any_of(*shape, [](int64_t size) { return size < 0; }) ||
      failed(verifyCompatibleShape(*shape, getSizes(call.getResult(1)))))
    return nullptr;
  Type bits = RankedTensorType::get(*shape, getElementType(call.getResult(1)));
  return create(call, RngBitGeneratorOp::getOperationName(), call.getOperand(0),
                {call.getType(0), bits}, NamedAttribute("rng_algorithm", algorithm));
}

/// (inputs..., inits..., sizes, strides, base dilations, window dilations, padding)
static Operation *buildReduceWindow(CustomCallOp call, const SymbolTable &symbols) {
  constexpr StringLiteral kLists[] = {"window_dimensions", "window_strides", "base_dilations",
                                      "window_dilations"};
  size_t data = 2 * call.getNumResults();
  if (call.getNumOperands() != data + 5 || call.getCalledComputations().size() != 1)
    return nullptr;
  auto reducer = symbols.lookup<func::FuncOp>(
      cast<FlatSymbolRefAttr>(call.getCalledComputations()[0]).getAttr());
  std::optional<Dims> padding = matchSizes(call.getInputs().back());
  if (!reducer || !padding)
    return nullptr;
  OpBuilder builder(call);
  auto pairs = RankedTensorType::get(getSizes(call.getInputs().back()), builder.getI64Type());
  NamedAttrList attributes;
  attributes.set("padding", DenseIntElementsAttr::get(pairs, ArrayRef(*padding)));
  for (auto [name, operand] : llvm::zip(kLists, call.getInputs().drop_front(data))) {
    std::optional<Dims> list = matchSizes(operand);
    if (!list)
      return nullptr;
    attributes.set(name, builder.getDenseI64ArrayAttr(*list));
  }

  Operation *window =
      create(call, ReduceWindowOp::getOperationName(), call.getInputs().take_front(data),
             call.getResultTypes(), attributes, /*hasRegion=*/true);
  Location loc = call.getLoc();
  Block *body = builder.createBlock(&window->getRegion(0), {}, reducer.getArgumentTypes(),
                                    SmallVector<Location>(reducer.getNumArguments(), loc));
  ValueRange reduced =
      func::CallOp::create(builder, loc, reducer, body->getArguments()).getResults();
  stablehlo::ReturnOp::create(builder, loc, reduced);
  return window;
}

using CallBuilder = Operation *(*)(CustomCallOp, const SymbolTable &);

static CallBuilder findBuilder(Operation *op) {
  auto call = dyn_cast<CustomCallOp>(op);
  return llvm::StringSwitch<CallBuilder>(call ? call.getCallTargetName() : "")
      .Case("stablehlo.dynamic_top_k", buildTopK)
      .Case("stablehlo.dynamic_approx_top_k", buildApproxTopK)
      .Case("stablehlo.dynamic_rng_bit_generator", buildRngBitGenerator)
      .Case("stablehlo.dynamic_reduce_window", buildReduceWindow)
      .Default(nullptr);
}

/// Elements past the operand's are undefined, and become zeros.
static Value buildResize(SetDimensionSizeOp op) {
  std::optional<int64_t> size = matchSize(op.getSize());
  if (!size || !isStatic(op.getOperand()))
    return nullptr;
  OpBuilder builder(op);
  Dims limits(getSizes(op.getOperand())), zeros(limits.size(), 0), added = zeros;
  int64_t dim = op.getDimension();
  added[dim] = *size - std::exchange(limits[dim], *size);
  if (added[dim] <= 0)
    return SliceOp::create(builder, op.getLoc(), op.getType(), op.getOperand(), zeros, limits,
                           Dims(limits.size(), 1));
  if (!isa<IntegerType, FloatType, ComplexType>(getElementType(op.getOperand())))
    return nullptr;
  Value zero =
      TensorBuilder(builder, op).zeros(RankedTensorType::get({}, getElementType(op.getOperand())));
  return PadOp::create(builder, op.getLoc(), op.getType(), op.getOperand(), zero, zeros, added,
                       zeros);
}

/// JAX writes a dynamic_slice of symbolic size by joining its starts and clamping them. The op
/// clamps by itself, and later passes know much more about scalars than about a vector of them.
static Value recoverDynamicSlice(RealDynamicSliceOp slice) {
  auto clamp = slice.getStartIndices().getDefiningOp<ClampOp>();
  auto joined = clamp ? clamp.getOperand().getDefiningOp<ConcatenateOp>() : nullptr;
  if (!joined || !isStatic(slice.getOperand()) || !isStatic(slice.getResult()))
    return nullptr;
  ArrayRef<int64_t> sizes = getSizes(slice.getResult());
  Dims last(getSizes(slice.getOperand()));
  for (auto [extent, size] : llvm::zip_equal(last, sizes))
    extent -= size;
  if (matchSizes(clamp.getMin()) != Dims(last.size(), 0) || matchSizes(clamp.getMax()) != last ||
      matchSizes(slice.getStrides()) != Dims(last.size(), 1) ||
      !llvm::all_of(joined.getInputs(), [](Value piece) { return getSizes(piece)[0] == 1; }))
    return nullptr;
  OpBuilder builder(slice);
  TensorBuilder b(builder, slice);
  auto starts =
      llvm::map_to_vector(joined.getInputs(), [&](Value piece) { return b.reshape(piece, {}); });
  return b.dynamicSlice(slice.getOperand(), starts, sizes);
}

/// Static shapes are the case of run-time extents that has no symbols.
static Value buildWithoutShapeOperands(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), isDynamicType))
    return nullptr;
  if (auto slice = dyn_cast<RealDynamicSliceOp>(op))
    if (Value recovered = recoverDynamicSlice(slice))
      return recovered;
  ExtentSolver solver(op->getContext());
  ShapeArithmetic shapes(solver);
  // Anything that would have to be checked is left for --tenon-bind-extents.
  if (!llvm::all_of(getShapeOperands(op), [](Value list) { return matchSizes(list).has_value(); }))
    return nullptr;
  return foldShapeOperands(op, solver, shapes);
}

bool hasStaticForm(Operation *op) {
  return hasShapeOperands(op) || isa<SetDimensionSizeOp>(op) || findBuilder(op);
}

Values buildStaticForm(Operation *op, const SymbolTable &symbols) {
  if (CallBuilder build = findBuilder(op)) {
    Operation *built = build(cast<CustomCallOp>(op), symbols);
    return built ? Values(built->getResults()) : Values();
  }
  auto resize = dyn_cast<SetDimensionSizeOp>(op);
  Value value = resize ? buildResize(resize) : buildWithoutShapeOperands(op);
  return value ? Values{value} : Values();
}

} // namespace tenon
