#include "tenon/Conversion/ScalarsToArith.h"

#include "Core/Scalar/ElementOps.h"
#include "Core/Scalar/Passes.h"
#include "Core/Scalar/Rules.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tenon {
#define GEN_PASS_DEF_SCALARSTOARITHPASS
#include "Core/Scalar/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

namespace {

using Filter = std::function<bool(Operation *)>;

bool hasRankZero(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 0;
}

bool isScalarElementOp(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), hasRankZero) &&
         llvm::all_of(op->getResultTypes(), hasRankZero) && canEmitElementOp(op);
}

bool isFunctionReturn(Operation *op) {
  return isa<stablehlo::ReturnOp>(op) && isa<func::FuncOp>(op->getParentOp());
}

class ElementOpToArith : public ConversionPattern {
public:
  ElementOpToArith(const TypeConverter &converter, StringRef name, MLIRContext *context,
                   std::shared_ptr<const Filter> filter)
      : ConversionPattern(converter, name, /*benefit=*/1, context), filter(std::move(filter)) {}

  LogicalResult matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                                ConversionPatternRewriter &rewriter) const override {
    if (!isScalarElementOp(op))
      return rewriter.notifyMatchFailure(op, "not an op on rank-0 tensors of plain elements");
    if (*filter && !(*filter)(op))
      return rewriter.notifyMatchFailure(op, "the filter rejects it");
    Type resultType = getTypeConverter()->convertType(op->getResult(0).getType());
    if (!isSignlessForm(resultType, op->getResult(0).getType()) ||
        !llvm::all_of_zip(ValueRange(operands).getTypes(), op->getOperandTypes(), isSignlessForm))
      return rewriter.notifyMatchFailure(op, "the type converter must only drop signedness");

    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    SmallVector<Value, 3> scalars;
    for (Value operand : operands)
      scalars.push_back(tensor::ExtractOp::create(b, operand, ValueRange()));
    Value result = emitElementOp(b, op, scalars);
    rewriter.replaceOpWithNewOp<tensor::FromElementsOp>(op, resultType, result);
    return success();
  }

private:
  static bool isSignlessForm(Type converted, Type original) {
    return converted && hasRankZero(converted) &&
           getElementTypeOrSelf(converted) == getScalarType(getElementTypeOrSelf(original));
  }

  std::shared_ptr<const Filter> filter;
};

struct ReturnToFunc : OpConversionPattern<stablehlo::ReturnOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(stablehlo::ReturnOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    auto function = dyn_cast<func::FuncOp>(op->getParentOp());
    if (!function)
      return rewriter.notifyMatchFailure(op, "it ends the region of another op");
    // The caller may or may not convert signatures too.
    bool isConverted = adaptor.getOperands().getTypes() == function.getResultTypes();
    rewriter.replaceOpWithNewOp<func::ReturnOp>(op, isConverted ? adaptor.getOperands()
                                                                : ValueRange(op->getOperands()));
    return success();
  }
};

struct ScalarsToArith : tenon::impl::ScalarsToArithPassBase<ScalarsToArith> {
  void runOnOperation() override {
    TypeConverter converter;
    addScalarTypeConversions(converter);
    RewritePatternSet patterns(&getContext());
    populateScalarHloToArithConversionPatterns(&getContext(), converter, &patterns);
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal(
        [](Operation *op) { return !isScalarElementOp(op) && !isFunctionReturn(op); });
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyPartialConversion(getOperation(), target, std::move(patterns), config)))
      signalPassFailure();
  }
};

} // namespace

void tenon::addScalarTypeConversions(TypeConverter &converter) {
  converter.addConversion(getScalarType);
  converter.addConversion(
      [](RankedTensorType type) { return type.clone(getScalarType(type.getElementType())); });
  auto cast = [](OpBuilder &builder, Type type, ValueRange inputs, Location loc) {
    return UnrealizedConversionCastOp::create(builder, loc, type, inputs).getResult(0);
  };
  converter.addSourceMaterialization(cast);
  converter.addTargetMaterialization(cast);
}

void tenon::populateScalarHloToArithConversionPatterns(MLIRContext *context,
                                                       const TypeConverter &typeConverter,
                                                       RewritePatternSet *patterns, Filter filter) {
  auto shared = std::make_shared<const Filter>(std::move(filter));
  for (const scalar::Rule &rule : scalar::getRules())
    patterns->add<ElementOpToArith>(typeConverter, rule.name, context, shared);
  patterns->add<ReturnToFunc>(typeConverter, context);
}
