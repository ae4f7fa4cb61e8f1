// The target that JAX gives a symmetric eigenproblem when it lowers for a TPU.

#include "Lapack/Targets.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::lapack;
using stablehlo::CustomCallOp;

static ArrayAttr getLayouts(Builder &builder, TypeRange types) {
  // Only the first operand and the first result are matrices.
  SmallVector<Attribute> layouts;
  for (Type type : types)
    layouts.push_back(getLayout(builder, cast<RankedTensorType>(type).getRank(), layouts.empty()));
  return builder.getArrayAttr(layouts);
}

static DictionaryAttr getFlags(Builder &builder, bool isLower) {
  auto flag = [&](StringRef name, char letter) {
    Type type = builder.getIntegerType(8, /*isSigned=*/false);
    return builder.getNamedAttr(name, builder.getIntegerAttr(type, letter));
  };
  return builder.getDictionaryAttr({flag("mode", 'V'), flag("uplo", isLower ? 'L' : 'U')});
}

static int64_t getRank(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getRank() : -1;
}

LogicalResult lapack::rewriteEigh(CustomCallOp op, PatternRewriter &rewriter) {
  FailureOr<OperandRange> shapes = getShapeOperands(op, rewriter);
  if (failed(shapes))
    return failure();
  std::optional<XLA_FFI_DataType> type = getMatrixType(op);
  if (!type)
    return rewriter.notifyMatchFailure(op, kExpectsMatrixType);
  auto matrix = cast<RankedTensorType>(op.getOperand(0).getType());
  int64_t rank = matrix.getRank();
  if (op.getNumOperands() != 1 + shapes->size() || op.getNumResults() != 2 || rank < 2 ||
      getRank(op.getType(0)) != rank || getRank(op.getType(1)) != rank - 1)
    return rewriter.notifyMatchFailure(
        op, "expects one operand, of matrices, and two results, their eigenvectors and values");
  // The other fields ask for an order and bound the Jacobi iteration. LAPACK sorts and converges.
  auto config = dyn_cast_or_null<StringAttr>(op.getBackendConfigAttr());
  StringRef lower = config ? config.getValue().split(',').first : "";
  if (lower != "0" && lower != "1")
    return rewriter.notifyMatchFailure(
        op, "expects a backend_config that starts with 1 or 0, for the lower or upper triangle");

  SmallVector<Value> operands = op.getInputs();
  SmallVector<Type> results(op.getResultTypes());
  results.push_back(RankedTensorType::get(matrix.getShape().drop_back(2), rewriter.getI32Type()));
  if (!shapes->empty()) {
    auto batchShape = cast<RankedTensorType>(shapes->front().getType()).clone({rank - 2});
    operands.push_back(stablehlo::SliceOp::create(
        rewriter, op.getLoc(), batchShape, shapes->front(), ArrayRef<int64_t>{0},
        ArrayRef<int64_t>{rank - 2}, ArrayRef<int64_t>{1}));
  }
  NamedAttribute name(op.getCallTargetNameAttrName(),
                      rewriter.getStringAttr(getTargetName(Routine::Syevd, *type)));
  auto call = CustomCallOp::create(rewriter, op.getLoc(), results, operands, ArrayRef(name));
  call.setApiVersion(stablehlo::CustomCallApiVersion::API_VERSION_TYPED_FFI);
  call.setBackendConfigAttr(getFlags(rewriter, lower == "1"));
  call.setOperandLayoutsAttr(getLayouts(rewriter, call.getOperandTypes()));
  call.setResultLayoutsAttr(getLayouts(rewriter, results));
  if (!shapes->empty())
    call->setAttr(kShapeOperands, rewriter.getI64TensorAttr({1, 2, 3}));
  // The kernel has already made the results NaN where `info` is not zero.
  rewriter.replaceOp(op, call.getResults().drop_back());
  return success();
}
