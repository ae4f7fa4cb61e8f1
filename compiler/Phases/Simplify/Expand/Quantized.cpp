// First each op that computes is made to compute on floats, with bitcasts between the quantized
// values and their integers. What then touches a quantized value only moves it, so changing the
// types finishes the job.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Simplify/Passes.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;
using quant::QuantizedType;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_LOWERQUANTIZEDPASS
#include "Phases/Simplify/Passes.h.inc"

/// Null unless `value` is a quantized tensor.
static QuantizedType getQuantizedType(Value value) {
  return dyn_cast<QuantizedType>(getElementTypeOrSelf(value));
}

static IntegerType getStorageType(QuantizedType type) {
  return IntegerType::get(type.getContext(), type.getStorageTypeIntegralWidth(),
                          type.isSigned() ? IntegerType::Signless : IntegerType::Unsigned);
}

namespace {

/// One scale and zero point for the tensor, or one for each index along `axes.front()`.
struct Parameters {
  explicit Parameters(QuantizedType type) {
    if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
      scales.assign(perAxis.getScales());
      zeroPoints.assign(perAxis.getZeroPoints());
      axes = {perAxis.getQuantizedDimension()};
      return;
    }
    scales = {cast<quant::UniformQuantizedType>(type).getScale()};
    zeroPoints = {cast<quant::UniformQuantizedType>(type).getZeroPoint()};
  }
  bool isSymmetric() const { return llvm::count(zeroPoints, 0) == zeroPoints.size(); }

  SmallVector<double> scales;
  Dims zeroPoints, axes;
};

/// The specification's `quantize` and `dequantize`, built before an op.
class Quantizer {
public:
  Quantizer(OpBuilder &builder, Operation *op) : builder(builder), b(builder, op), op(op) {}

  Value dequantize(Value value);
  Value quantize(Value value, QuantizedType type);
  Value requantize(Value value, QuantizedType type) { return quantize(dequantize(value), type); }
  Value getStored(Value value) { return b.bitcast(value, getStorageType(getQuantizedType(value))); }
  /// Changes the type of `value` and keeps its integers.
  Value keepIntegers(Value value, QuantizedType type) {
    return b.bitcast(b.convert(getStored(value), getStorageType(type)), type);
  }

private:
  template <typename Number>
  Value spread(ArrayRef<Number> numbers, Value like, ArrayRef<int64_t> axes = {});
  Value clamp(Value value, QuantizedType type);
  Value getShapeOf(Value value);

  OpBuilder &builder;
  TensorBuilder b;
  Operation *op;
};

} // namespace

/// The nearest finite number of the type `element`.
static Attribute getNumber(Type element, double number) {
  auto real = dyn_cast<FloatType>(element);
  if (!real)
    return IntegerAttr::get(element, static_cast<int64_t>(number));
  double largest = APFloat::getLargest(real.getFloatSemantics()).convertToDouble();
  return FloatAttr::get(real, std::clamp(number, -largest, largest));
}

Value Quantizer::getShapeOf(Value value) {
  auto sizes = llvm::map_to_vector(llvm::seq(getRank(value)), [&](int64_t dim) {
    return b.appendUnitDim(GetDimensionSizeOp::create(builder, op->getLoc(), value, dim));
  });
  return b.concatenate(sizes, 0);
}

/// A tensor of the type of `like` that holds `numbers` along `axes`.
template <typename Number>
Value Quantizer::spread(ArrayRef<Number> numbers, Value like, ArrayRef<int64_t> axes) {
  Type element = getElementType(like);
  auto values = llvm::map_to_vector(numbers, [&](Number n) { return getNumber(element, n); });
  Value constant = b.constant(DenseElementsAttr::get(
      RankedTensorType::get(Dims(axes.size(), numbers.size()), element), values));
  if (isStatic(like))
    return b.broadcast(constant, getExtents(like), axes);
  return DynamicBroadcastInDimOp::create(builder, op->getLoc(), like.getType(), constant,
                                         getShapeOf(like), builder.getDenseI64ArrayAttr(axes),
                                         nullptr, nullptr);
}

Value Quantizer::clamp(Value value, QuantizedType type) {
  Value low = spread<int64_t>(type.getStorageTypeMin(), value);
  Value high = spread<int64_t>(type.getStorageTypeMax(), value);
  return b.apply<ClampOp>(low, value, high);
}

Value Quantizer::dequantize(Value value) {
  QuantizedType type = getQuantizedType(value);
  if (!type)
    return value;
  Parameters parameters(type);
  value = getStored(value);
  if (!parameters.isSymmetric()) {
    // The difference need not fit the storage type.
    value =
        b.convert(value, builder.getIntegerType(type.getStorageTypeIntegralWidth() < 32 ? 32 : 64));
    value =
        b.apply<SubtractOp>(value, spread<int64_t>(parameters.zeroPoints, value, parameters.axes));
  }
  value = b.convert(value, type.getExpressedType());
  return b.apply<MulOp>(value, spread<double>(parameters.scales, value, parameters.axes));
}

Value Quantizer::quantize(Value value, QuantizedType type) {
  Parameters parameters(type);
  value = b.apply<DivOp>(value, spread<double>(parameters.scales, value, parameters.axes));
  if (!parameters.isSymmetric())
    value = b.apply<AddOp>(value, spread<int64_t>(parameters.zeroPoints, value, parameters.axes));
  value = b.convert(b.apply<RoundNearestEvenOp>(clamp(value, type)), getStorageType(type));
  // A bound may have rounded outwards, and a NaN has become 0.
  if (type.hasStorageTypeBounds())
    value = clamp(value, type);
  return b.bitcast(value, type);
}

//===------------------------------------------------------------------------------------------===//
// Ops
//===------------------------------------------------------------------------------------------===//

/// The specification's `dequantize_op_quantize`, with its variants for several results, for
/// predicates and for hybrid ops.
static void computeOnFloats(IRRewriter &rewriter, Operation *op) {
  Quantizer quantizer(rewriter, op);
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value v) { return quantizer.dequantize(v); });
  auto types = llvm::map_to_vector(op->getResults(), [](Value result) -> Type {
    QuantizedType type = getQuantizedType(result);
    return type ? withElementType(result.getType(), type.getExpressedType()) : result.getType();
  });
  SmallVector<Value> results = operands;
  if (!isa<UniformQuantizeOp, UniformDequantizeOp>(op)) {
    Operation *plain = recreate(rewriter, op, operands, types);
    if (auto compare = dyn_cast<CompareOp>(plain))
      compare.setCompareType(ComparisonType::FLOAT);
    results = plain->getResults();
  } else if (results[0].getType() != types[0]) {
    // One of the two has a `?` where the other has a size.
    results[0] = ConvertOp::create(rewriter, op->getLoc(), types[0], results[0]);
  }
  for (auto [result, old] : llvm::zip_equal(results, op->getResults()))
    if (QuantizedType type = getQuantizedType(old))
      result = quantizer.quantize(result, type);
  rewriter.replaceOp(op, results);
}

/// A reducer may work in other quantized types than its operands have; the results have its types.
static void requantize(IRRewriter &rewriter, MutableArrayRef<OpOperand> operands, Operation *op) {
  for (auto [operand, result] : llvm::zip_equal(operands, op->getResults()))
    if (QuantizedType type = getQuantizedType(result); type != getQuantizedType(operand.get()))
      operand.set(Quantizer(rewriter, op).requantize(operand.get(), type));
}

/// The operand must have the source's type, but is only compared, as what it was.
static void lowerSelectAndScatter(IRRewriter &rewriter, SelectAndScatterOp op) {
  QuantizedType narrow = getQuantizedType(op.getOperand()), wide = getQuantizedType(op.getResult());
  if (narrow == wide)
    return;
  requantize(rewriter, op.getSourceMutable(), op);
  requantize(rewriter, op.getInitValueMutable(), op);
  op.getOperandMutable().set(Quantizer(rewriter, op).keepIntegers(op.getOperand(), wide));
  for (BlockArgument argument : op.getSelect().getArguments()) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    argument.setType(withElementType(argument.getType(), wide));
    Value original =
        Quantizer(rewriter, &op.getSelect().front().front()).keepIntegers(argument, narrow);
    for (OpOperand *use : uses)
      use->set(original);
  }
}

/// The value holds the integers, perhaps without their sign.
static void lowerConstant(IRRewriter &rewriter, stablehlo::ConstantOp op) {
  TensorBuilder b(rewriter, op);
  Value integers = stablehlo::ConstantOp::create(rewriter, op.getLoc(), op.getValue());
  rewriter.replaceOp(op, b.bitcast(integers, getQuantizedType(op.getResult())));
}

/// Every quantized number is finite, even one that overflows when it is dequantized.
static void lowerIsFinite(IRRewriter &rewriter, IsFiniteOp op) {
  Value stored = Quantizer(rewriter, op).getStored(op.getX());
  rewriter.replaceOpWithNewOp<CompareOp>(op, op.getType(), stored, stored, ComparisonDirection::EQ,
                                         ComparisonTypeAttr());
}

static bool onlyMoves(Operation *op) {
  if (auto select = dyn_cast<SelectOp>(op))
    return llvm::all_equal({getElementType(select.getOnTrue()), getElementType(select.getOnFalse()),
                            getElementType(select.getResult())});
  return isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>() ||
         isa<AllGatherOp, AllToAllOp, BitcastConvertOp, BroadcastInDimOp, BroadcastOp,
             CollectiveBroadcastOp, CollectivePermuteOp, ConcatenateOp, DynamicBroadcastInDimOp,
             DynamicGatherOp, DynamicPadOp, DynamicReshapeOp, DynamicSliceOp, DynamicUpdateSliceOp,
             GatherOp, GetDimensionSizeOp, MapOp, PadOp, RealDynamicSliceOp, stablehlo::ReshapeOp,
             ReverseOp, SetDimensionSizeOp, SliceOp, SortOp, TorchIndexSelectOp, TransposeOp>(op) ||
         isa<AsyncDoneOp, AsyncStartOp, chlo::ConstantLikeOp, chlo::ScanOp, chlo::TopKOp>(op);
}

static bool computes(Operation *op) {
  return isElementOp(op) || isa<chlo::ChloDialect>(op->getDialect()) ||
         isa<BatchNormGradOp, BatchNormInferenceOp, BatchNormTrainingOp, ConvolutionOp,
             CrossReplicaSumOp, DotGeneralOp, DotOp, DynamicConvOp, DynamicIotaOp, EinsumOp, IotaOp,
             UnaryEinsumOp>(op);
}

static LogicalResult lower(IRRewriter &rewriter, Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (QuantizedType type = getQuantizedType(value);
        type && isa<Float8E8M0FNUType>(type.getExpressedType()))
      return refuse(op) << " is not supported on " << type
                        << "; expected an expressed type that has a zero and a sign";
  if (onlyMoves(op))
    return success();
  if (auto constant = dyn_cast<stablehlo::ConstantOp>(op)) {
    lowerConstant(rewriter, constant);
  } else if (auto isFinite = dyn_cast<IsFiniteOp>(op)) {
    lowerIsFinite(rewriter, isFinite);
  } else if (auto scatter = dyn_cast<SelectAndScatterOp>(op)) {
    lowerSelectAndScatter(rewriter, scatter);
  } else if (isa<ReduceOp, ReduceWindowOp, ScatterOp>(op)) {
    requantize(rewriter, op->getOpOperands().take_front(op->getNumResults()), op);
    requantize(rewriter, op->getOpOperands().take_back(op->getNumResults()), op);
  } else if (isa<AllReduceOp, CollectiveReduceOp, ReduceScatterOp>(op)) {
    requantize(rewriter, op->getOpOperands().take_front(op->getNumResults()), op);
  } else if (computes(op)) {
    computeOnFloats(rewriter, op);
  } else {
    return refuse(op) << " is not supported on quantized tensors; dequantize them first";
  }
  return success();
}

//===------------------------------------------------------------------------------------------===//
// Types
//===------------------------------------------------------------------------------------------===//

static void replaceTypes(IRRewriter &rewriter, func::FuncOp function) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](QuantizedType type) -> Type { return getStorageType(type); });
  function.setType(cast<FunctionType>(replacer.replace(function.getFunctionType())));
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  function.walk([&](BitcastConvertOp op) {
    if (op.getOperand().getType() == op.getType())
      rewriter.replaceOp(op, op.getOperand());
  });
}

namespace {
struct LowerQuantizedPass : impl::LowerQuantizedPassBase<LowerQuantizedPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<Operation *> ops;
    function.walk([&](Operation *op) {
      if (llvm::any_of(llvm::concat<Value>(op->getOperands(), op->getResults()), getQuantizedType))
        ops.push_back(op);
    });
    if (ops.empty() && llvm::none_of(function.getArguments(), getQuantizedType))
      return markAllAnalysesPreserved();
    IRRewriter rewriter(&getContext());
    for (Operation *op : ops)
      if (failed(lower(rewriter, op)))
        return signalPassFailure();
    replaceTypes(rewriter, function);
  }
};
} // namespace

} // namespace tenon
