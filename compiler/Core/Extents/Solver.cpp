#include "Core/Extents/Solver.h"

#include "Core/Ops/Builder.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tenon {

AffineExpr ExtentSolver::addSymbol() {
  symbols.push_back(getAffineSymbolExpr(symbols.size(), context));
  return symbols.back();
}

AffineExpr ExtentSolver::getConstant(int64_t value) const {
  return getAffineConstantExpr(value, context);
}

AffineExpr ExtentSolver::resolve(AffineExpr extent) {
  if (isa<AffineConstantExpr>(extent))
    return extent;
  AffineExpr &known = resolved[extent];
  if (!known)
    known = normalize(extent.replaceSymbols(symbols));
  return known;
}

Extents ExtentSolver::getShape(Value value) {
  return llvm::map_to_vector(getExtents(value), [&](AffineExpr e) { return resolve(e); });
}

bool ExtentSolver::unify(AffineExpr a, AffineExpr b) {
  a = resolve(a);
  b = resolve(b);
  if (a == b)
    return true;
  if (!isa<AffineSymbolExpr>(b))
    std::swap(a, b);
  if (!isa<AffineSymbolExpr>(b) || !isa<AffineSymbolExpr, AffineConstantExpr>(a) ||
      !isNonNegative(a))
    return false;
  llvm::replace(symbols, b, a);
  resolved.clear();
  return true;
}

void ExtentSolver::requireEqual(Operation *op, AffineExpr a, AffineExpr b) {
  if (!unify(a, b))
    requirements.push_back({op->getName(), op->getLoc(), a, b, arith::CmpIPredicate::eq});
}

void ExtentSolver::requireAtLeast(Operation *op, AffineExpr extent, AffineExpr least,
                                  StringLiteral reason) {
  if (isNonNegative(extent - least))
    return;
  facts.push_back(resolve(extent - least));
  requirements.push_back(
      {op->getName(), op->getLoc(), extent, least, arith::CmpIPredicate::sge, reason});
}

void ExtentSolver::requireAtMost(Operation *op, AffineExpr extent, AffineExpr most) {
  requirements.push_back({op->getName(), op->getLoc(), extent, most, arith::CmpIPredicate::sle});
}

void ExtentSolver::requireWithin(Operation *op, AffineExpr extent, AffineExpr least,
                                 AffineExpr most, StringLiteral reason) {
  for (auto [bound, predicate] :
       {std::pair(least, arith::CmpIPredicate::sge), std::pair(most, arith::CmpIPredicate::sle)})
    if (bound)
      requirements.push_back({op->getName(), op->getLoc(), extent, bound, predicate, reason});
}

void ExtentSolver::requireMultiple(Operation *op, AffineExpr extent, int64_t divisor) {
  requireEqual(op, (extent + divisor - 1).floorDiv(divisor), extent.floorDiv(divisor));
  if (AffineExpr quotient = extent.floorDiv(divisor); isa<AffineSymbolExpr>(extent) && divisor > 1)
    exactQuotients.push_back(quotient);
  resolved.clear();
}

void ExtentSolver::conform(OpOperand &operand, ArrayRef<AffineExpr> shape) {
  for (auto [found, expected] : llvm::zip_equal(getExtents(operand.get()), shape))
    requireEqual(operand.getOwner(), found, expected);
  Extents expected = llvm::map_to_vector(shape, [&](AffineExpr e) { return resolve(e); });
  OpBuilder builder(context);
  if (getShape(operand.get()) != expected)
    operand.set(TensorBuilder(builder, operand.getOwner()).reshape(operand.get(), expected));
}

Extents ExtentSolver::refine(Operation *op, Extents shape, Type declared) {
  for (auto [extent, size] : llvm::zip_equal(shape, cast<ShapedType>(declared).getShape())) {
    if (ShapedType::isDynamic(size))
      continue;
    requireEqual(op, extent, getConstant(size));
    extent = getConstant(size);
  }
  return shape;
}

/// The first op that touches a run-time extent. The program's own assertions, which come before it,
/// have better messages than our checks.
static Operation *findFirstDynamicOp(Block &body) {
  auto isDynamic = [](Value value) {
    return isa<RankedTensorType>(value.getType()) && !isStatic(value);
  };
  for (Operation &op : body.without_terminator())
    if (op.getNumRegions() != 0 || llvm::any_of(op.getOperands(), isDynamic) ||
        llvm::any_of(op.getResults(), isDynamic))
      return &op;
  return body.getTerminator();
}

LogicalResult ExtentSolver::emitChecks(func::FuncOp function) {
  OpBuilder builder(findFirstDynamicOp(function.front()));
  DenseSet<std::pair<AffineExpr, char>> checked;
  // The checks are what makes the facts true.
  facts.clear();
  for (auto [op, loc, lhs, rhs, predicate, reason] : requirements) {
    bool equal = predicate == arith::CmpIPredicate::eq,
         atMost = predicate == arith::CmpIPredicate::sle;
    AffineExpr slack = resolve(atMost ? rhs - lhs : lhs - rhs);
    if ((equal ? slack == 0 : isNonNegative(slack)) || !checked.insert({slack, equal}).second)
      continue;
    std::string message = ("'" + op.getStringRef() + "' found a size of {0} and expected " +
                           (equal    ? ""
                            : atMost ? "at most "
                                     : "at least ") +
                           "{1}" + reason)
                              .str();
    if (isa<AffineConstantExpr>(slack))
      return emitError(loc, llvm::formatv(message.c_str(), resolve(lhs), resolve(rhs)).str());
    Value found = ExtentOp::create(builder, loc, builder.getI64Type(), getExtentMap(lhs));
    Value expected = ExtentOp::create(builder, loc, builder.getI64Type(), getExtentMap(rhs));
    CheckOp::create(builder, loc, arith::CmpIOp::create(builder, loc, predicate, found, expected),
                    message, ValueRange{found, expected});
  }
  return success();
}

LogicalResult ExtentSolver::finish(func::FuncOp function) {
  if (failed(emitChecks(function)))
    return failure();

  DenseMap<AffineExpr, AffineExpr> numbers;
  for (AffineExpr symbol : symbols)
    if (isa<AffineSymbolExpr>(symbol))
      numbers.try_emplace(symbol, getAffineSymbolExpr(numbers.size(), context));
  Extents numbered = llvm::map_to_vector(llvm::seq<unsigned>(symbols.size()), [&](unsigned index) {
    return numbers.lookup_or(getAffineSymbolExpr(index, context), getConstant(0));
  });
  auto finalize = [&](AffineExpr extent) { return resolve(extent).replaceSymbols(numbered); };
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (isa<RankedTensorType>(value.getType()) && !isStatic(value))
        value.setType(
            getTensorType(llvm::map_to_vector(getExtents(value), finalize), getElementType(value)));
  };
  function.walk([&](Operation *op) {
    if (auto extent = dyn_cast<ExtentOp>(op))
      extent.setExpression(getExtentMap(finalize(extent.getExpression().getResult(0))));
    retype(op->getResults());
    for (Region &region : op->getRegions())
      retype(region.getArguments());
  });
  Block &body = function.front();
  function.setFunctionType(
      FunctionType::get(context, body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  return success();
}

} // namespace tenon
