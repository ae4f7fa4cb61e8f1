#include "Codegen/Host/Frame.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tenon;

Value Frame::load(size_t offset, Type type) {
  Value &field = fields[offset];
  if (!field)
    field = LLVM::LoadOp::create(b, type, addBytes(b, pointer, offset));
  return field;
}

Value Frame::loadPointer(size_t offset) { return load(offset, pointer.getType()); }
Value Frame::loadInteger(size_t offset) { return load(offset, b.getI64Type()); }

Value Frame::evaluate(AffineExpr expression) {
  if (Value known = values.lookup(expression))
    return known;
  Value value = compute(expression);
  return values[expression] = value;
}

Value Frame::compute(AffineExpr expression) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return arith::ConstantIntOp::create(b, constant.getValue(), 64);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return loadInteger(offsetof(tenon_frame, symbols) + symbol.getPosition() * sizeof(int64_t));

  auto binary = cast<AffineBinaryOpExpr>(expression);
  Value left = evaluate(binary.getLHS());
  Value right = evaluate(binary.getRHS());
  if (binary.getKind() == AffineExprKind::Add)
    return arith::AddIOp::create(b, left, right);
  if (binary.getKind() == AffineExprKind::Mul)
    return arith::MulIOp::create(b, left, right);
  // A divisor is an extent. One of 0 belongs to an empty tensor, so the quotient goes unused.
  right = b.createOrFold<arith::MaxSIOp>(right, evaluate(b.getAffineConstantExpr(1)));
  if (binary.getKind() == AffineExprKind::CeilDiv)
    return arith::CeilDivSIOp::create(b, left, right);
  Value quotient = arith::FloorDivSIOp::create(b, left, right);
  if (binary.getKind() == AffineExprKind::FloorDiv)
    return quotient;
  return arith::SubIOp::create(b, left, arith::MulIOp::create(b, quotient, right));
}

Value tenon::addBytes(ImplicitLocOpBuilder &b, Value pointer, LLVM::GEPArg bytes) {
  return b.createOrFold<LLVM::GEPOp>(pointer.getType(), b.getI8Type(), pointer, bytes);
}

Value tenon::allocateOnStack(ImplicitLocOpBuilder &b, int64_t bytes) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(
      &b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>().front());
  return LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), b.getI8Type(),
                                arith::ConstantIntOp::create(b, bytes, 64), /*alignment=*/16);
}

LLVM::CallOp tenon::callRuntime(ImplicitLocOpBuilder &b, SymbolTable &symbols, StringRef name,
                                Type result, ValueRange arguments) {
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!function) {
    OpBuilder detached(b.getContext());
    auto type = LLVM::LLVMFunctionType::get(result, SmallVector<Type>(arguments.getTypes()));
    function = LLVM::LLVMFuncOp::create(detached, symbols.getOp()->getLoc(), name, type);
    function.setVisibility_(LLVM::Visibility::Hidden);
    symbols.insert(function);
  }
  return LLVM::CallOp::create(b, function, arguments);
}
