#include "Codegen/Math/NarrowFloats.h"
#include "Codegen/Math/Passes.h"
#include "Core/Scalar/Exact.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/AttrTypeSubElements.h"

namespace tenon {
#define GEN_PASS_DEF_EMULATENARROWFLOATSPASS
#include "Codegen/Math/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon::scalar;

namespace {

/// The narrow format of `type` or its elements; null if it has none.
FloatType getFormat(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  return isNarrowFloat(element) ? cast<FloatType>(element) : FloatType();
}

bool mentionsNarrowFloat(Operation *op) {
  auto any = [](TypeRange types) { return llvm::any_of(types, getFormat); };
  if (any(op->getOperandTypes()) || any(op->getResultTypes()))
    return true;
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    if (any(function.getArgumentTypes()) || any(function.getResultTypes()))
      return true;
  if (auto address = dyn_cast<LLVM::GEPOp>(op))
    return any(address.getElemType());
  if (auto slot = dyn_cast<LLVM::AllocaOp>(op))
    return any(slot.getElemType());
  return llvm::any_of(op->getRegions(), [&](Region &region) {
    return llvm::any_of(region, [&](Block &block) { return any(block.getArgumentTypes()); });
  });
}

/// Whether `op` is an instruction that takes narrow floats itself, or gives one its operand.
bool isNative(Operation *op) {
  return isa<LLVM::CallIntrinsicOp>(op) ||
         (isa<LLVM::BitcastOp>(op) && !op->use_empty() &&
          llvm::all_of(op->getUsers(), llvm::IsaPred<LLVM::CallIntrinsicOp>));
}

/// Whether `op` looks at its floats' values. Other ops only move them, and can move codes as well.
bool computes(Operation *op) {
  if (isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op))
    return false;
  return isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
         isa<vector::FMAOp, vector::ReductionOp>(op);
}

/// Whether the result of `op` in f32 is a value of any IEEE format that holds its operands.
bool isExact(Operation *op) {
  return isa<arith::MaximumFOp, arith::MinimumFOp, arith::NegFOp, math::AbsFOp, math::CopySignOp,
             math::CeilOp, math::FloorOp, math::RoundOp, math::RoundEvenOp>(op);
}

/// Whether a NaN that `op` gives has the payload of an operand, or none.
bool keepsPayloads(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, math::SqrtOp,
             arith::SIToFPOp, arith::UIToFPOp>(op);
}

/// Turns narrow float types into integers of their width, and constants into their codes.
void addEncodings(AttrTypeReplacer &replacer) {
  auto getCodeType = [](Type type) {
    return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
  };
  replacer.addReplacement(
      [=](FloatType type) -> Type { return isNarrowFloat(type) ? Type(getCodeType(type)) : type; });
  replacer.addReplacement([=](FloatAttr number) -> Attribute {
    if (!isNarrowFloat(number.getType()))
      return number;
    return IntegerAttr::get(getCodeType(number.getType()), number.getValue().bitcastToAPInt());
  });
  replacer.addReplacement([=](DenseFPElementsAttr numbers) -> Attribute {
    if (!isNarrowFloat(numbers.getType()))
      return numbers;
    return numbers.mapValues(getCodeType(numbers.getElementType()),
                             [](const APFloat &number) { return number.bitcastToAPInt(); });
  });
}

/// An op that computes, with the formats that its operands and results had before they were
/// retyped.
struct Computation {
  Operation *op;
  SmallVector<FloatType, 3> operandFormats, resultFormats;
};

struct EmulateNarrowFloats : tenon::impl::EmulateNarrowFloatsPassBase<EmulateNarrowFloats> {
  using Base::Base;

  void runOnOperation() override {
    exactValues.clear();
    SmallVector<Operation *> ops;
    SmallVector<Computation, 0> computations;
    getOperation().walk([&](Operation *op) {
      if (!mentionsNarrowFloat(op) || isNative(op))
        return;
      ops.push_back(op);
      if (computes(op))
        computations.push_back({op, llvm::map_to_vector<3>(op->getOperandTypes(), getFormat),
                                llvm::map_to_vector<3>(op->getResultTypes(), getFormat)});
    });

    AttrTypeReplacer replacer;
    addEncodings(replacer);
    for (Operation *op : ops)
      replacer.replaceElementsIn(op, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                 /*replaceTypes=*/true);
    for (const Computation &computation : computations)
      rewrite(computation);
  }

  void rewrite(const Computation &computation) {
    Operation *op = computation.op;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    SmallVector<Value, 3> operands;
    for (auto [operand, format] : llvm::zip(op->getOperands(), computation.operandFormats))
      operands.push_back(format ? decode({b, operand}, format).value() : operand);

    SmallVector<Value, 1> results = computeWide(b, computation, operands);
    for (auto [result, format] : llvm::zip(results, computation.resultFormats))
      if (format)
        result = encodeResult(op, {b, result}, format);
    op->replaceAllUsesWith(results);
    op->erase();
  }

  /// The results, with each narrow one as an f32 or f64 that has yet to be rounded.
  static SmallVector<Value, 1> computeWide(ImplicitLocOpBuilder &b, const Computation &computation,
                                           ValueRange operands) {
    Operation *op = computation.op;
    Expr first(b, operands.front());
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
      return {integerToFloatForRounding(first, isa<arith::SIToFPOp>(op))};
    if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      return {computation.resultFormats.front()
                  ? first
                  : first.toFloat(getElementTypeOrSelf(op->getResult(0)))};

    Operation *wide = b.clone(*op);
    wide->setOperands(operands);
    for (auto [result, format] : llvm::zip(wide->getResults(), computation.resultFormats))
      if (format)
        result.setType(Expr(b, result).shaped(b.getF32Type()));
    return wide->getResults();
  }

  /// LLVM would otherwise compute in f16 where that is exact, which most processors do lane by
  /// lane, or join two roundings into a function that libc does not have.
  static Expr fence(Expr x) {
    ImplicitLocOpBuilder &b = x.builder();
    StringAttr name = b.getStringAttr("llvm.arithmetic.fence");
    return {b, LLVM::CallIntrinsicOp::create(b, x.value().getType(), name, x.value()).getResult(0)};
  }

  Expr decode(Expr code, FloatType format) {
    if (!nativeHalf || !format.isF16())
      return decodeFloat(code, format);
    if (Value known = exactValues.lookup(code))
      return {code.builder(), known};
    Expr wide = widenNarrow(code.bitsAs(format));
    return isConstant(code) ? wide : fence(wide);
  }

  Expr encodeResult(Operation *op, Expr x, FloatType format) {
    if (format.isBF16() && isExact(op))
      return (x.bits() >> 16).toInteger(16);
    if (format.isBF16() && !x.isF64() && keepsPayloads(op))
      return roundToBfloat(x);
    if (!nativeHalf || !format.isF16() || x.isF64())
      return encodeFloat(x, format);
    Expr code = fence(x).toFloat(format).bits();
    if (isExact(op))
      exactValues[code] = x;
    return code;
  }

  /// The f32 that a code of f16 was made from without rounding.
  DenseMap<Value, Value> exactValues;
};

} // namespace
