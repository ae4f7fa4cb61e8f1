#include "Codegen/Math/Elementary.h"
#include "Codegen/Math/Passes.h"
#include "Codegen/Math/Pieces.h"
#include "Core/Scalar/Exact.h"
#include "Core/Scalar/Rare.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tenon {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "Codegen/Math/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon::scalar;

namespace {

/// The f64 function of the C library that computes `op`; empty where LLVM has instructions.
StringRef getLibmName(Operation *op) {
  if (isa<math::PowFOp>(op))
    return "pow";
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp, math::AtanOp, math::Atan2Op,
          math::AtanhOp, math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp, math::ErfcOp,
          math::ExpOp, math::Exp2Op, math::ExpM1Op, math::LogOp, math::Log10Op, math::Log1pOp,
          math::Log2Op, math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(op))
    return op->getName().stripDialect();
  return {};
}

/// x^exponent, where a few operations give it within the error bound and with pow's special cases.
Value expandSimplePower(Expr x, double exponent) {
  if (exponent == 1)
    return x;
  if (exponent == 2)
    return x * x;
  if (exponent == 3)
    return x * x * x;
  if (exponent == -1)
    return 1 / x;
  if (exponent != 0.5 && exponent != -0.5)
    return {};
  Expr root = select(x == -kInfinity, kInfinity, abs(sqrt(x)));
  return exponent > 0 ? root : 1 / root;
}

/// The C library's cube root errs by up to 4 ULP; one Newton step brings that below 1.
Expr refineCubeRoot(Expr x, Expr root) {
  Expr refined = root - (root - x / (root * root)) / 3;
  return select(isNaN(refined), root, refined);
}

/// Null where the function is left to the C library.
Value expandInline(Operation *op, ArrayRef<Expr> operands, bool hasAvx512) {
  Expr x = operands.front();
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return expandExp(x, hasAvx512); })
      .Case([&](math::Exp2Op) { return expandExp2(x); })
      .Case([&](math::ExpM1Op) { return expandExpm1(x); })
      .Case([&](math::LogOp) { return expandLog(x, hasAvx512); })
      .Case([&](math::Log1pOp) { return expandLog1p(x); })
      .Case([&](math::Log2Op) { return expandLog2(x); })
      .Case([&](math::TanhOp) { return expandTanh(x); })
      .Case([&](math::ErfOp) { return expandErf(x); })
      .Case([&](math::ErfcOp) { return expandErfc(x); })
      .Case([&](math::SinOp) { return expandSin(x); })
      .Case([&](math::CosOp) { return expandCos(x); })
      .Case([&](math::PowFOp) { return expandPow(x, operands[1]); })
      .Case([&](math::CbrtOp) { return expandCbrt(x); })
      .Case([&](math::TanOp) { return expandTan(x); })
      .Case([&](math::AsinOp) { return expandAsin(x); })
      .Case([&](math::AcosOp) { return expandAcos(x); })
      .Case([&](math::SinhOp) { return expandSinh(x); })
      .Case([&](math::CoshOp) { return expandCosh(x); })
      .Case([&](math::AsinhOp) { return expandAsinh(x); })
      .Case([&](math::AcoshOp) { return expandAcosh(x); })
      .Case([&](math::AtanhOp) { return expandAtanh(x); })
      .Case([&](math::AtanOp) { return expandAtan2(x, x.constant(1)); })
      .Case([&](math::Atan2Op) { return expandAtan2(x, operands[1]); })
      .Case([&](arith::RemFOp) { return expandRemainder(x, operands[1]); })
      .Default(Value());
}

/// Where the inline code is not accurate, if it is not everywhere.
std::optional<Expr> findHugeOperands(Operation *op, ArrayRef<Expr> operands) {
  if (isa<math::SinOp, math::CosOp, math::TanOp>(op))
    return isHugeAngle(operands[0]);
  if (isa<arith::RemFOp>(op))
    return isHugeQuotient(operands[0], operands[1]);
  return std::nullopt;
}

class Expander {
public:
  Expander(ModuleOp module, bool hasFma, bool hasAvx512)
      : module(module), b(module.getLoc(), module.getContext()), hasFma(hasFma),
        hasAvx512(hasAvx512) {}

  LogicalResult rewrite(Operation *op) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    SmallVector<Expr, 2> operands;
    for (Value operand : op->getOperands())
      operands.push_back(widenNarrow({b, operand}));
    Value result = expand(op, operands);
    if (!result)
      return failure();
    op->getResult(0).replaceAllUsesWith(
        Expr(b, result).toFloat(getElementTypeOrSelf(op->getResult(0))));
    op->erase();
    return success();
  }

private:
  Value expand(Operation *op, ArrayRef<Expr> operands) {
    Expr x = operands.front();
    if (isa<math::RsqrtOp>(op))
      return 1 / sqrt(x);
    if (isa<math::PowFOp>(op))
      if (std::optional<double> exponent = getUniformConstant(op->getOperand(1)))
        if (Value power = expandSimplePower(x, *exponent))
          return power;
    Value inlined = hasFma ? expandInline(op, operands, hasAvx512) : Value();
    std::optional<Expr> isHuge = inlined ? findHugeOperands(op, operands) : std::nullopt;
    if (inlined && !isHuge)
      return inlined;

    func::FuncOp function = declare(op);
    if (!function)
      return {};
    if (isHuge) {
      markCold(function);
      return branchIfRare(*isHuge, {b, inlined}, [&] {
        return x.isF64() ? callPerLane(function, operands) : callInF64(op, operands);
      });
    }
    Expr result = callPerLane(function, operands);
    return isa<math::CbrtOp>(op) && x.isF64() ? refineCubeRoot(x, result) : result;
  }

  /// This tells LLVM to spill registers on the rare path alone.
  void markCold(func::FuncOp function) {
    function->setAttr("passthrough", b.getStrArrayAttr({"cold"}));
  }

  /// Most operands that are huge for f32 are ordinary for f64. All uses share one copy of its code.
  Expr callInF64(Operation *op, ArrayRef<Expr> operands) {
    constexpr int64_t kLanes = 16;
    func::FuncOp &function = widened[getLibmName(op)];
    if (!function) {
      OpBuilder::InsertionGuard guard(b);
      b.clearInsertionPoint();
      Type type = VectorType::get(kLanes, b.getF32Type());
      function =
          func::FuncOp::create(b, ("tenon.huge." + getLibmName(op)).str(),
                               b.getFunctionType(SmallVector<Type>(operands.size(), type), type));
      function.setPrivate();
      markCold(function);
      SymbolTable(module).insert(function);
      b.setInsertionPointToStart(function.addEntryBlock());
      auto wide = llvm::map_to_vector<2>(
          function.getArguments(), [&](Value x) { return Expr(b, x).toFloat(b.getF64Type()); });
      func::ReturnOp::create(b, Expr(b, expand(op, wide)).toFloat(b.getF32Type()).value());
    }
    return mapPieces(operands, kLanes, [&](ValueRange piece) {
      return func::CallOp::create(b, function, piece).getResult(0);
    });
  }

  Expr call(func::FuncOp function, ArrayRef<Expr> scalars) {
    SmallVector<Value, 2> arguments;
    for (Expr scalar : scalars)
      arguments.push_back(scalar.toFloat(b.getF64Type()));
    Expr result(b, func::CallOp::create(b, function, arguments).getResult(0));
    return result.toFloat(scalars.front().elementType());
  }

  Expr callPerLane(func::FuncOp function, ArrayRef<Expr> operands) {
    Value first = operands.front();
    auto type = dyn_cast<VectorType>(first.getType());
    if (!type)
      return call(function, operands);
    auto index = [&](int64_t number) { return arith::ConstantIndexOp::create(b, number); };
    Value zero = index(0), count = index(type.getNumElements()), one = index(1);
    auto loop = scf::ForOp::create(b, zero, count, one, first);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    OpFoldResult lane = loop.getInductionVar();
    SmallVector<Expr, 2> scalars;
    for (Expr operand : operands)
      scalars.emplace_back(b, vector::ExtractOp::create(b, operand.value(), lane));
    Value result = call(function, scalars);
    scf::YieldOp::create(
        b, vector::InsertOp::create(b, result, loop.getRegionIterArg(0), lane).getResult());
    return {b, loop.getResult(0)};
  }

  func::FuncOp declare(Operation *op) {
    StringRef name = getLibmName(op);
    func::FuncOp &function = declarations[name];
    if (function)
      return function;
    Type f64 = b.getF64Type();
    FunctionType type = b.getFunctionType(SmallVector<Type>(op->getNumOperands(), f64), f64);
    if (Operation *existing = module.lookupSymbol(name)) {
      auto declared = dyn_cast<func::FuncOp>(existing);
      if (declared && declared.isExternal() && declared.getFunctionType() == type)
        return function = declared;
      existing->emitError() << "the name '" << name
                            << "' is needed for the C library's function; choose another";
      return {};
    }
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(module.getBody());
    function = func::FuncOp::create(b, module.getLoc(), name, type);
    function.setPrivate();
    return function;
  }

  ModuleOp module;
  ImplicitLocOpBuilder b;
  bool hasFma, hasAvx512;
  llvm::StringMap<func::FuncOp> declarations, widened;
};

bool needsExpansion(Operation *op) {
  if (!isa_and_present<math::MathDialect>(op->getDialect()) && !isa<arith::RemFOp>(op))
    return false;
  Type type = op->getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank() == 1)
    type = vector.getElementType();
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() <= 64 &&
         (isa<math::RsqrtOp>(op) || !getLibmName(op).empty());
}

struct ExpandMath : tenon::impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    Expander expander(getOperation(), fma, avx512);
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      return needsExpansion(op) ? expander.rewrite(op) : success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
