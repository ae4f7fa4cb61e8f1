// The actions that only mark an op, for a later phase to obey.
#include "Core/Index/KernelKind.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Steering.h"
#include "Phases/Rules/Actions/Ops.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tenon::actions {
using namespace stablehlo;

static bool hasElements(Operation *op, function_ref<bool(Type)> test) {
  return llvm::any_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                      [&](Value value) { return test(getElementTypeOrSelf(value)); });
}

/// Whether simplify can replace `op` by several ops, to meet the accuracy that it asks for.
static bool demandsAccuracy(Operation *op) {
  auto accuracy = op->getAttrOfType<ResultAccuracyAttr>("result_accuracy");
  auto dot = dyn_cast<DotGeneralOp>(op);
  return (accuracy && accuracy.getMode().getValue() != ResultAccuracyMode::DEFAULT) ||
         (dot && dot.getAlgorithmAttr());
}

static bool hasPlainRegions(Operation *op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  return llvm::all_of(op->getRegions(), isScalarRegion) &&
         llvm::all_of(captured, [](Value value) { return matchPattern(value, m_Constant()); });
}

/// Empty if `op` can be a kernel as it stands.
static StringRef explainNoKernel(Operation *op) {
  if (!getKernelKind(op))
    return "it is not one of the ops that kernels are made of";
  if (isa<stablehlo::ConstantOp, stablehlo::ReshapeOp>(op) ||
      (isa<ConvertOp, BroadcastInDimOp>(op) &&
       op->getOperand(0).getType() == op->getResult(0).getType()) ||
      llvm::any_of(op->getOperandTypes(), isEmptyTensor) ||
      llvm::any_of(op->getResultTypes(), isEmptyTensor))
    return "it computes nothing";
  if (getKernelKind(op->getParentOp()) || isa<MapOp>(op->getParentOp()))
    return "it is in a region that another op applies to each element";
  if (hasElements(op, llvm::IsaPred<quant::QuantizedType>))
    return "it is quantized, and so becomes several ops";
  if (auto dot = dyn_cast<DotGeneralOp>(op); dot && !dot.getExtOperands().empty())
    return "it has scales or is sparse, and so becomes several ops";
  if (demandsAccuracy(op))
    return "it states an accuracy or an algorithm, and so becomes several ops";
  if (!hasPlainRegions(op))
    return "its region is more than element ops on its arguments, and so becomes a loop";
  return "";
}

static StringRef explainNoTiles(Operation *op) {
  if (!isa<DotGeneralOp, ConvolutionOp>(op))
    return "expected a dot_general or a convolution";
  if (hasElements(op, [](Type type) { return !type.isIntOrFloat() || type.isInteger(1); }))
    return "only products of integers and real numbers have tiles";
  return "";
}

static DiagnosedSilenceableFailure mark(Operation *action, transform::TransformRewriter &rewriter,
                                        transform::TransformState &state, StringRef name,
                                        Attribute value,
                                        function_ref<StringRef(Operation *)> explainRefusal) {
  auto ops = state.getPayloadOps(action->getOperand(0));
  for (Operation *op : ops)
    if (StringRef reason = explainRefusal(op); !reason.empty())
      return refuse(action, op, reason);
  for (Operation *op : ops)
    rewriter.modifyOpInPlace(op, [&] { op->setDiscardableAttr(name, value); });
  return DiagnosedSilenceableFailure::success();
}

DiagnosedSilenceableFailure KeepUnfusedOp::apply(transform::TransformRewriter &rewriter,
                                                 transform::TransformResults &,
                                                 transform::TransformState &state) {
  return mark(*this, rewriter, state, kUnfusedAttrName, rewriter.getUnitAttr(), explainNoKernel);
}

void KeepUnfusedOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::onlyReadsHandle(getTargetMutable(), effects);
  transform::modifiesPayload(effects);
}

static DictionaryAttr getTileSizes(SetTileSizesOp op) {
  return cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute());
}

LogicalResult SetTileSizesOp::verify() {
  return TileSizes::verify(getTileSizes(*this), [&] { return emitOpError(); });
}

DiagnosedSilenceableFailure SetTileSizesOp::apply(transform::TransformRewriter &rewriter,
                                                  transform::TransformResults &,
                                                  transform::TransformState &state) {
  return mark(*this, rewriter, state, kTileSizesAttrName, getTileSizes(*this), explainNoTiles);
}

void SetTileSizesOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::onlyReadsHandle(getTargetMutable(), effects);
  transform::modifiesPayload(effects);
}

} // namespace tenon::actions
