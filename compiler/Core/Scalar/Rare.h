#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

/// `select(isRare, rare(), usual)`, with a branch past `rare` unless some lane needs it. A lane's
/// result does not depend on its neighbours.
Expr branchIfRare(Expr isRare, Expr usual, llvm::function_ref<Expr()> rare);

} // namespace tenon::scalar
