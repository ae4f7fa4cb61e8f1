// What Shardy's annotations say of a function's arguments and results.
#pragma once

#include "Core/Mesh/Inheritance.h"
#include "tenon/Sharding.h"

namespace tenon {

/// Null for an argument that has none, which is then replicated.
sdy::TensorShardingAttr getArgumentSharding(mlir::func::FuncOp function, unsigned index);

/// For each result, what it declares, or else what it inherits.
Shardings getResultShardings(mlir::func::FuncOp function);

/// Reports a sharding that does not give each of the devices one equal tile of `type`.
mlir::FailureOr<Sharding> resolveSharding(mlir::func::FuncOp function,
                                          sdy::TensorShardingAttr sharding, mlir::Type type,
                                          size_t deviceCount);

} // namespace tenon
