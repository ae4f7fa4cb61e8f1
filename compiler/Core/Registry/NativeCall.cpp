// Turns a custom call or a composite into a tenon.native_call, which knows no tuples, tokens or
// layouts: they become ordinary ops around it.
#include "Core/Ops/Effects.h"
#include "Core/Registry/Attributes.h"
#include "Dialect/Tenon/KernelTable.h"
#include "Dialect/Tenon/Tenon.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

namespace {

/// A tensor or token among the operands or results, possibly inside tuples.
struct Leaf {
  Type type;
  /// The position of the operand or result, and then the position in each tuple.
  SmallVector<int64_t> path;
  /// The tensor's dimensions from the outermost in memory to the innermost.
  SmallVector<int64_t> order;
  /// For a result, the input whose buffer it takes over.
  const Leaf *alias = nullptr;

  bool isToken() const { return isa<TokenType>(type); }
};

/// What an op asks of its kernel.
struct Call {
  InFlightDiagnostic refuse() const { return emitError(op->getLoc()) << subject; }

  Operation *op;
  std::string subject;
  SmallVector<Leaf> inputs, results;
  /// Empty, or the shape of each result.
  SmallVector<Value> shapes;
  DictionaryAttr config;
  bool hasEffects = false;
};

} // namespace

static void addLeaves(Type type, SmallVector<int64_t> path, SmallVectorImpl<Leaf> &leaves) {
  if (auto tuple = dyn_cast<TupleType>(type)) {
    path.push_back(0);
    for (Type element : tuple.getTypes()) {
      addLeaves(element, path, leaves);
      ++path.back();
    }
    return;
  }
  auto tensor = dyn_cast<RankedTensorType>(type);
  leaves.push_back({type, path, llvm::to_vector(llvm::seq(tensor ? tensor.getRank() : 0))});
}

static Call describe(Operation *op, const Twine &subject, function_ref<bool(int64_t)> isPassed) {
  Call call{op, subject.str()};
  for (auto [i, type] : llvm::enumerate(op->getOperandTypes()))
    if (isPassed(i))
      addLeaves(type, {int64_t(i)}, call.inputs);
  for (auto [i, type] : llvm::enumerate(op->getResultTypes()))
    addLeaves(type, {int64_t(i)}, call.results);
  call.hasEffects =
      llvm::any_of(llvm::concat<Leaf>(call.inputs, call.results), std::mem_fn(&Leaf::isToken));
  return call;
}

static LogicalResult checkTypes(const Call &call) {
  // Python gets NumPy's arrays, in which a narrow element has a byte to itself, as it has here.
  auto custom = dyn_cast<CustomCallOp>(call.op);
  bool isCallback = custom && isCallbackTarget(custom.getCallTargetName());
  auto isPassable = [&](Type element) {
    return (isCallback ? getUnpackedFfiType(element) : getFfiType(element)) !=
           XLA_FFI_DataType_INVALID;
  };
  for (const Leaf &leaf : llvm::concat<const Leaf>(call.inputs, call.results)) {
    auto tensor = dyn_cast<RankedTensorType>(leaf.type);
    if (!leaf.isToken() && (!tensor || !isPassable(tensor.getElementType())))
      return call.refuse() << " has a " << leaf.type << "; a kernel takes tokens, and ranked "
                           << "tensors of booleans or of numbers that fill whole bytes";
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Custom calls
//===----------------------------------------------------------------------===//

/// JAX writes a typed call with the default API version, and its attributes under another name.
static DictionaryAttr getTypedConfig(CustomCallOp op) {
  DictionaryAttr config = getBackendConfig(op);
  if (!config && op.getApiVersion() == CustomCallApiVersion::API_VERSION_TYPED_FFI)
    config = DictionaryAttr::get(op.getContext());
  return config;
}

/// A layout lists dimensions from the innermost. The verifier allows none for a tuple.
static void applyLayout(Leaf &leaf, Attribute layout) {
  if (leaf.isToken())
    return;
  leaf.order = llvm::to_vector(cast<DenseIntElementsAttr>(layout).getValues<int64_t>());
  std::reverse(leaf.order.begin(), leaf.order.end());
}

static LogicalResult addAlias(Call &call, OutputOperandAliasAttr alias) {
  SmallVector<int64_t> inputPath = {alias.getOperandIndex()};
  llvm::append_range(inputPath, alias.getOperandTupleIndices());
  SmallVector<int64_t> resultPath(call.op->getNumResults() == 1, 0);
  llvm::append_range(resultPath, alias.getOutputTupleIndices());
  auto under = [](SmallVectorImpl<Leaf> &leaves, ArrayRef<int64_t> path) {
    return llvm::make_filter_range(leaves, [path](const Leaf &leaf) {
      return ArrayRef(leaf.path).take_front(path.size()) == path;
    });
  };
  auto inputs = under(call.inputs, inputPath), results = under(call.results, resultPath);
  if (llvm::range_size(inputs) != llvm::range_size(results))
    return call.refuse() << " aliases a result to a shape operand";
  for (auto [input, result] : llvm::zip(inputs, results)) {
    if (result.alias ||
        llvm::is_contained(llvm::map_range(call.results, std::mem_fn(&Leaf::alias)), &input))
      return call.refuse() << " has two aliases for one operand or result";
    if (input.order != result.order)
      return call.refuse() << " aliases a result to an operand with another layout";
    result.alias = &input;
  }
  return success();
}

static FailureOr<SmallVector<int64_t>> getShapeOperands(CustomCallOp op) {
  Attribute indices = op->getAttr("indices_of_shape_operands");
  if (!indices)
    return SmallVector<int64_t>();
  auto dense = dyn_cast<DenseIntElementsAttr>(indices);
  if (!dense || !dense.getElementType().isInteger(64) || dense.size() > op.getNumOperands())
    return failure();
  return llvm::map_to_vector(dense, [](const APInt &index) { return index.getSExtValue(); });
}

static LogicalResult addShapes(Call &call, ArrayRef<int64_t> indices) {
  if (indices.size() != call.results.size())
    return failure();
  for (auto [index, result] : llvm::zip(indices, call.results)) {
    if (uint64_t(index) >= call.op->getNumOperands() ||
        !isa<RankedTensorType>(call.op->getOperand(index).getType()))
      return failure();
    if (!result.isToken())
      call.shapes.push_back(call.op->getOperand(index));
  }
  return success();
}

static LogicalResult describeCustomCall(CustomCallOp op, Call &call) {
  FailureOr<SmallVector<int64_t>> shapes = getShapeOperands(op);
  call = describe(op, "custom call '" + op.getCallTargetName() + "'",
                  [&](int64_t i) { return failed(shapes) || !llvm::is_contained(*shapes, i); });
  if (failed(shapes) || (!shapes->empty() && failed(addShapes(call, *shapes))))
    return call.refuse() << " must list a tensor operand for each result in "
                         << "indices_of_shape_operands";
  if (!(call.config = getTypedConfig(op)))
    return call.refuse() << " uses version " << static_cast<int>(op.getApiVersion())
                         << " of the custom-call API; a kernel needs the typed FFI, which is "
                         << "api_version = 4";
  if (!op.getCalledComputations().empty() || op.getResultTilings())
    return call.refuse() << " has called_computations or result_tilings, which no kernel can take";
  if (failed(checkTypes(call)))
    return failure();
  call.hasEffects |= op.getHasSideEffect();

  if (op.getOperandLayouts()) {
    for (Leaf &input : call.inputs)
      applyLayout(input, op.getOperandLayoutsAttr()[input.path.front()]);
    for (auto [result, layout] : llvm::zip(call.results, op.getResultLayoutsAttr()))
      applyLayout(result, layout);
  }
  return success(
      llvm::all_of(op.getOutputOperandAliases().getAsRange<OutputOperandAliasAttr>(),
                   [&](OutputOperandAliasAttr alias) { return succeeded(addAlias(call, alias)); }));
}

//===----------------------------------------------------------------------===//
// Composites
//===----------------------------------------------------------------------===//

static bool isDynamic(const Leaf &leaf) {
  return !leaf.isToken() && !cast<ShapedType>(leaf.type).hasStaticShape();
}

static LogicalResult describeComposite(CompositeOp op, Call &call) {
  func::FuncOp decomposition = getCallee(op);
  call = describe(op, "composite '" + op.getName() + "'", [&](int64_t i) {
    return !decomposition || !decomposition.getArgAttr(i, kGlobalConstantAttrName);
  });
  call.config = op.getCompositeAttributes();
  call.hasEffects |= decomposition && hasEffects(decomposition);
  if (failed(checkTypes(call)))
    return failure();
  if (call.hasEffects && llvm::any_of(call.results, isDynamic))
    return call.refuse() << " has both effects and results of run-time size, so it can take no "
                         << "kernel; use static shapes";
  return success();
}

//===----------------------------------------------------------------------===//
// The replacement
//===----------------------------------------------------------------------===//

namespace {
class CallBuilder {
public:
  CallBuilder(Call &call, PatternRewriter &rewriter)
      : call(call), rewriter(rewriter), loc(call.op->getLoc()) {}

  /// Only the extents of the decomposition's results are read, so it is dead once they are bound.
  void takeShapesFrom(CompositeOp composite) {
    auto decomposed = func::CallOp::create(rewriter, loc, composite.getDecomposition(),
                                           composite.getResultTypes(), composite.getOperands());
    for (const Leaf &result : call.results)
      call.shapes.push_back(buildShape(select(decomposed.getResults(), result)));
  }

  SmallVector<Value> build(int64_t kernel) {
    SmallVector<Value> inputs;
    DenseMap<const Leaf *, int64_t> positions;
    for (const Leaf &input : getTensors(call.inputs)) {
      positions[&input] = inputs.size();
      inputs.push_back(transpose(select(call.op->getOperands(), input), input.order));
    }
    SmallVector<Type> types;
    SmallVector<int64_t> aliases;
    for (const Leaf &result : getTensors(call.results)) {
      types.push_back(permute(result.type, result.order));
      aliases.push_back(positions.lookup_or(result.alias, -1));
    }
    auto native = NativeCallOp::create(rewriter, loc, types, call.subject, kernel, call.config,
                                       inputs, call.shapes, getLayouts(call.inputs),
                                       getLayouts(call.results), aliases, call.hasEffects);
    unusedTensors = native.getResults();
    unusedLeaves = call.results;
    return llvm::map_to_vector(call.op->getResultTypes(), [&](Type type) { return pack(type); });
  }

private:
  static SmallVector<std::reference_wrapper<const Leaf>> getTensors(ArrayRef<Leaf> leaves) {
    auto tensors = llvm::make_filter_range(leaves, std::not_fn(&Leaf::isToken));
    return {tensors.begin(), tensors.end()};
  }

  static Type permute(Type type, ArrayRef<int64_t> order) {
    auto tensor = cast<RankedTensorType>(type);
    if (isIdentityPermutation(order))
      return type;
    return RankedTensorType::get(applyPermutation(tensor.getShape(), order),
                                 tensor.getElementType());
  }

  ArrayAttr getLayouts(ArrayRef<Leaf> leaves) {
    return rewriter.getArrayAttr(llvm::map_to_vector(leaves, [&](const Leaf &leaf) {
      return leaf.isToken() ? Attribute(rewriter.getUnitAttr())
                            : rewriter.getDenseI64ArrayAttr(leaf.order);
    }));
  }

  Value select(ValueRange values, const Leaf &leaf) {
    Value value = values[leaf.path.front()];
    for (int64_t index : llvm::drop_begin(leaf.path))
      value = GetTupleElementOp::create(
          rewriter, loc, cast<TupleType>(value.getType()).getType(index), value, index);
    return value;
  }

  Value transpose(Value tensor, ArrayRef<int64_t> order) {
    if (isIdentityPermutation(order))
      return tensor;
    return TransposeOp::create(rewriter, loc, permute(tensor.getType(), order), tensor, order);
  }

  Value buildShape(Value tensor) {
    int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
    auto getType = [&](ArrayRef<int64_t> shape) {
      return RankedTensorType::get(shape, rewriter.getI32Type());
    };
    if (rank == 0)
      return stablehlo::ConstantOp::create(rewriter, loc, rewriter.getI32TensorAttr({}));
    SmallVector<Value> sizes;
    for (int64_t dim : llvm::seq(rank))
      sizes.push_back(stablehlo::ReshapeOp::create(
          rewriter, loc, getType(1),
          GetDimensionSizeOp::create(rewriter, loc, getType({}), tensor, dim)));
    return ConcatenateOp::create(rewriter, loc, getType(rank), sizes, 0);
  }

  Value pack(Type type) {
    if (auto tuple = dyn_cast<TupleType>(type))
      return TupleOp::create(
          rewriter, loc, tuple,
          llvm::map_to_vector(tuple.getTypes(), [&](Type element) { return pack(element); }));
    const Leaf &leaf = unusedLeaves.consume_front();
    if (leaf.isToken())
      return AfterAllOp::create(rewriter, loc, type, ValueRange());
    Value tensor = unusedTensors.front();
    unusedTensors = unusedTensors.drop_front();
    Value restored = transpose(tensor, invertPermutationVector(leaf.order));
    restored.setType(type);
    return restored;
  }

  Call &call;
  PatternRewriter &rewriter;
  Location loc;
  ValueRange unusedTensors;
  ArrayRef<Leaf> unusedLeaves;
};
} // namespace

LogicalResult tenon::replaceWithNativeCall(Operation *op, const NativeKernel &kernel,
                                           PatternRewriter &rewriter) {
  auto custom = dyn_cast<CustomCallOp>(op);
  auto composite = dyn_cast<CompositeOp>(op);
  if (!custom && !composite)
    return op->emitOpError("can take no kernel; expected a custom call or a composite");
  Call call;
  if (failed(custom ? describeCustomCall(custom, call) : describeComposite(composite, call)) ||
      !(call.config = normalizeConfig(call.config, [&] { return call.refuse(); })))
    return failure();

  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(op);
  CallBuilder builder(call, rewriter);
  if (composite && llvm::any_of(call.results, isDynamic))
    builder.takeShapesFrom(composite);
  rewriter.replaceOp(op, builder.build(KernelTable::get(op->getContext()).add(kernel)));
  return success();
}
