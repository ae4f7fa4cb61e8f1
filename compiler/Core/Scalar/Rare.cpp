#include "Core/Scalar/Rare.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tenon::scalar {

Expr branchIfRare(Expr isRare, Expr usual, function_ref<Expr()> rare) {
  ImplicitLocOpBuilder &b = usual.builder();
  Value any = isRare;
  if (isa<VectorType>(any.getType()))
    any = vector::ReductionOp::create(b, vector::CombiningKind::OR, any);
  auto branch = scf::IfOp::create(b, usual.value().getType(), any, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, select(isRare, rare(), usual).value());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, usual.value());
  return {b, branch.getResult(0)};
}

} // namespace tenon::scalar
