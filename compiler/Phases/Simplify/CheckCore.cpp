// The core: everything that the phases after simplify must handle.
#include "Core/Ops/Queries.h"
#include "Core/Ops/Refuse.h"
#include "Core/Scalar/ElementOps.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_CHECKCOREPASS
#include "Phases/Simplify/Passes.h.inc"

static bool isArrayOp(Operation *op) {
  return isElementOp(op) ||
         isa<stablehlo::ConstantOp, IotaOp, BroadcastInDimOp, TransposeOp, stablehlo::ReshapeOp,
             SliceOp, ReverseOp, PadOp, ConcatenateOp, DynamicSliceOp, DynamicUpdateSliceOp,
             GatherOp, ScatterOp, ReduceOp, ReduceWindowOp, SelectAndScatterOp, SortOp,
             DotGeneralOp, ConvolutionOp, tenon::ScanOp, DftOp, tenon::ReshapeOp>(op);
}

/// The scalar ops that bind-extents builds to read and check extents.
static bool isExtentOp(Operation *op) {
  if (isa<tensor::ExtractOp>(op))
    return op->getNumOperands() == 1;
  if (isa<tensor::FromElementsOp>(op))
    return getRank(op->getResult(0)) == 0;
  return isa<ExtentOp, CheckOp, arith::ConstantOp, arith::CmpIOp, arith::TruncIOp>(op) &&
         llvm::all_of(op->getResultTypes(), llvm::IsaPred<IntegerType>);
}

static LogicalResult checkTypes(Operation *op, TypeRange types) {
  for (Type type : types) {
    // A token is live only if an op that is not in the core uses it, and that is the one to name.
    if (isa<TokenType>(type) && !isa<func::FuncOp>(op))
      continue;
    if (failed(checkTensorType(op, type)))
      return failure();
    if (!hasKnownExtents(cast<RankedTensorType>(type)))
      return refuse(op) << " is not supported on " << type << ", whose sizes are unknown";
    if (isEmptyTensor(type) && !isa<stablehlo::ConstantOp, stablehlo::ReshapeOp, NativeCallOp,
                                    func::FuncOp, func::ReturnOp>(op))
      return refuse(op) << " is not supported on the empty " << type;
  }
  return success();
}

static LogicalResult checkScalarRegion(Operation *op, Region &region) {
  if (!isScalarRegion(region))
    return refuse(op) << " is supported only with a region of elementwise ops on rank-0 tensors";
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(region, captured);
  if (!captured.empty())
    return refuse(op) << " is not supported with a region that uses a value computed outside it;"
                      << " pass the value as an operand";
  return success();
}

static LogicalResult checkOperation(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return checkTypes(op, function.getArgumentTypes());
  if (isExtentOp(op))
    return success();
  if (isa<LaunchOp>(op))
    return success(
        llvm::all_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                     [&](Value v) { return succeeded(checkTensorType(op, v.getType())); }));
  if (!isArrayOp(op) && !isControlFlow(op) &&
      !isa<NativeCallOp, AfterAllOp, CreateTokenOp, ReturnOp, func::ReturnOp>(op))
    return refuse(op) << " is not supported";
  if (failed(checkTypes(op, op->getOperandTypes())) || failed(checkTypes(op, op->getResultTypes())))
    return failure();
  if (isElementOp(op) && !canEmitElementOp(op))
    return refuse(op) << " is not supported on elements of type "
                      << getElementTypeOrSelf(op->getOperands().back());
  if (isArrayOp(op))
    for (Region &region : op->getRegions())
      if (failed(checkScalarRegion(op, region)))
        return failure();
  return success();
}

namespace {
struct CheckCorePass : impl::CheckCorePassBase<CheckCorePass> {
  void runOnOperation() override {
    auto check = [](Operation *op) { return WalkResult(checkOperation(op)); };
    if (getOperation()->walk<WalkOrder::PreOrder>(check).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
