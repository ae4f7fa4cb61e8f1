// Top-k and the ragged product, as artifacts spell them.
#include "Chlo/Handlers.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace tenon;

static DictionaryAttr getConfig(stablehlo::CustomCallOp op, StringRef name) {
  if (auto config = op->getAttrOfType<DictionaryAttr>(name))
    return config;
  auto config = dyn_cast_if_present<DictionaryAttr>(op.getBackendConfigAttr());
  return config ? config : DictionaryAttr::get(op.getContext());
}

static std::optional<int64_t> getInteger(DictionaryAttr config, StringRef name) {
  auto value = config.getAs<IntegerAttr>(name);
  return value ? value.getValue().trySExtValue() : std::nullopt;
}

static LogicalResult restoreTopK(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  DictionaryAttr config = getConfig(op, kMhloAttributesAttrName);
  std::optional<int64_t> k = getInteger(config, "k");
  if (!k)
    return rewriter.notifyMatchFailure(op, "it has no integer attribute 'k'");
  if (auto largest = config.getAs<BoolAttr>("largest"); largest && !largest.getValue())
    return rewriter.notifyMatchFailure(op, "it asks for the smallest elements");
  return replaceVerified(op, chlo::TopKOp::getOperationName(), rewriter,
                         rewriter.getNamedAttr("k", rewriter.getI64IntegerAttr(*k)));
}

/// The serializer writes precisions as strings, and may leave them out.
static std::optional<ArrayAttr> parsePrecisions(DictionaryAttr attributes) {
  SmallVector<Attribute> precisions;
  if (auto names = attributes.getAs<ArrayAttr>("precision_config"))
    for (Attribute name : names) {
      auto text = dyn_cast<StringAttr>(name);
      std::optional<chlo::Precision> precision =
          text ? chlo::symbolizePrecision(text.getValue()) : std::nullopt;
      if (!precision)
        return std::nullopt;
      precisions.push_back(chlo::PrecisionAttr::get(attributes.getContext(), *precision));
    }
  return ArrayAttr::get(attributes.getContext(), precisions);
}

static LogicalResult restoreRaggedDot(stablehlo::CompositeOp op, PatternRewriter &rewriter) {
  DictionaryAttr attributes = op.getCompositeAttributesAttr();
  auto lists = attributes ? attributes.getAs<ArrayAttr>("ragged_dot_dimension_numbers") : nullptr;
  auto isList = [](Attribute list) {
    auto tensor = dyn_cast<DenseIntElementsAttr>(list);
    return tensor && tensor.getElementType().isSignlessInteger(64);
  };
  if (!isFromSerializer(op) || !lists || lists.size() != 6 || !llvm::all_of(lists, isList))
    return rewriter.notifyMatchFailure(op, "it is not as StableHLO's serializer writes it");
  if (!llvm::all_of(op->getOperandTypes(), isStaticTensor))
    return rewriter.notifyMatchFailure(op, "its shapes are not static");
  std::optional<ArrayAttr> precisions = parsePrecisions(attributes);
  if (!precisions)
    return rewriter.notifyMatchFailure(op, "it has an unknown precision");
  auto dims = llvm::map_to_vector(lists.getAsRange<DenseIntElementsAttr>(), [](auto list) {
    return llvm::to_vector(list.template getValues<int64_t>());
  });
  auto numbers = chlo::RaggedDotDimensionNumbersAttr::get(op.getContext(), dims[0], dims[1],
                                                          dims[2], dims[3], dims[4], dims[5]);
  return replaceVerified(op, chlo::RaggedDotOp::getOperationName(), rewriter,
                         {rewriter.getNamedAttr("ragged_dot_dimension_numbers", numbers),
                          rewriter.getNamedAttr("precision_config", *precisions)});
}

//===------------------------------------------------------------------------------------------===//
// ApproxTopK
//===------------------------------------------------------------------------------------------===//

/// Whether the results are the first inputs with `dim` cut to one size, at least `k`.
static bool hasTopKTypes(stablehlo::CustomCallOp op, int64_t dim, int64_t k) {
  size_t count = op->getNumResults();
  if (count == 0 || op->getNumOperands() != 2 * count ||
      !llvm::all_of(op->getOperandTypes(), isStaticTensor) ||
      !llvm::all_of(op->getResultTypes(), isStaticTensor))
    return false;
  auto input = cast<RankedTensorType>(op->getOperand(0).getType());
  auto result = cast<RankedTensorType>(op->getResult(0).getType());
  if (dim < 0 || dim >= input.getRank() || result.getRank() != input.getRank() ||
      result.getDimSize(dim) < k || result.getDimSize(dim) > input.getDimSize(dim))
    return false;
  SmallVector<int64_t> cut(input.getShape());
  cut[dim] = result.getDimSize(dim);
  return llvm::all_of(op->getResults(), [&](OpResult value) {
    auto operand = cast<RankedTensorType>(op->getOperand(value.getResultNumber()).getType());
    return operand.getShape() == input.getShape() && operand.clone(cut) == value.getType();
  });
}

static func::FuncOp getComparator(stablehlo::CustomCallOp op) {
  ArrayAttr callees = op.getCalledComputationsAttr();
  if (!callees || callees.size() != 1)
    return nullptr;
  SmallVector<Type> arguments;
  for (Type type : op->getResultTypes())
    arguments.append(2, cast<RankedTensorType>(type).clone(ArrayRef<int64_t>()));
  Builder b(op.getContext());
  auto function =
      SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, cast<SymbolRefAttr>(callees[0]));
  FunctionType expected = b.getFunctionType(arguments, RankedTensorType::get({}, b.getI1Type()));
  return function && function.getFunctionType() == expected ? function : nullptr;
}

/// The exact answer meets every recall target.
static LogicalResult selectExactly(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  DictionaryAttr config = getConfig(op, kBackendConfigAttrName);
  std::optional<int64_t> dim = getInteger(config, "reduction_dim"), k = getInteger(config, "top_k");
  if (!dim || !k)
    return rewriter.notifyMatchFailure(op, "it lacks the integer 'reduction_dim' or 'top_k'");
  if (!hasTopKTypes(op, *dim, *k))
    return rewriter.notifyMatchFailure(
        op, "it expects N static tensors, N initial values, and N results that hold the top k");
  func::FuncOp comparator = getComparator(op);
  if (!comparator)
    return rewriter.notifyMatchFailure(op, "it calls no comparator of two elements of each input");

  Location loc = op.getLoc();
  ValueRange inputs = op.getInputs().take_front(op->getNumResults());
  auto sort =
      stablehlo::SortOp::create(rewriter, loc, inputs.getTypes(), inputs, *dim, /*is_stable=*/true);
  SmallVector<Value> results;
  for (auto [sorted, type] : llvm::zip_equal(sort.getResults(), op->getResultTypes())) {
    ArrayRef<int64_t> limits = cast<RankedTensorType>(type).getShape();
    SmallVector<int64_t> zeros(limits.size(), 0), ones(limits.size(), 1);
    results.push_back(stablehlo::SliceOp::create(rewriter, loc, type, sorted, zeros, limits, ones));
  }
  Block *body = rewriter.createBlock(&sort.getComparator(), {}, comparator.getArgumentTypes(),
                                     SmallVector<Location>(comparator.getNumArguments(), loc));
  stablehlo::ReturnOp::create(
      rewriter, loc,
      func::CallOp::create(rewriter, loc, comparator, body->getArguments()).getResults());
  rewriter.replaceOp(op, results);
  return success();
}

LogicalResult tenon::registerStructuredChloHandlers(TargetRegistry &registry) {
  return failure(failed(registry.addCustomCall("mhlo.topk", restoreTopK, addChlo)) ||
                 failed(registry.addCustomCall("ApproxTopK", selectExactly)) ||
                 failed(registry.addComposite("chlo.ragged_dot", 1, restoreRaggedDot, addChlo)));
}
