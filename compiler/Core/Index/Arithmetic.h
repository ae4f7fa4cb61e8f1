// Atoms as arith ops. Values may be indices, integers or vectors of them.
#pragma once

#include "Core/Index/Index.h"

#include "mlir/IR/Builders.h"

namespace tenon {

/// A quotient, product, minimum or maximum, from the values of its two operands.
mlir::Value emitBinaryAtom(mlir::ImplicitLocOpBuilder &builder, const Atom &atom, mlir::Value a,
                           mlir::Value b);

/// A lookup, from the element that it reads, converted to i64. `constant` builds a number of that
/// type.
mlir::Value emitLookupAtom(mlir::ImplicitLocOpBuilder &builder, const Atom &atom,
                           mlir::Value element, llvm::function_ref<mlir::Value(int64_t)> constant);

} // namespace tenon
