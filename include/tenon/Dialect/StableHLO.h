// The `stablehlo` dialect, as https://openxla.org/stablehlo/spec defines it.
#pragma once

#include "tenon/Dialect/StableHLO/Traits.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TensorEncoding.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

#include "tenon/Dialect/StableHLO/Dialect.h.inc"
#include "tenon/Dialect/StableHLO/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tenon/Dialect/StableHLO/Types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/StableHLO/Attributes.h.inc"
#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Ops.h.inc"

namespace tenon::stablehlo {

/// Whether each result element of a StableHLO or CHLO op depends only on the operands' elements at
/// the same index. An operand of `select` or `clamp` may have rank 0. False for `map`.
bool isElementOp(mlir::Operation *op);

} // namespace tenon::stablehlo
