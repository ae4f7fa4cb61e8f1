// The one mapping from StableHLO and CHLO element ops to arith, math and complex.
#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

/// The type that holds one `element` in a register: signless for integers, otherwise itself.
mlir::Type getScalarType(mlir::Type element);

/// Whether `emitElementOp` maps `op`, judging by its kind and element types.
bool canEmitElementOp(mlir::Operation *op);

/// Computes one element, or one vector of elements, of `op`; null if `op` is not mapped.
///
/// `op` supplies only its kind, attributes and element types. `operands` are all scalars or all
/// vectors of one width, as in Lanes.h, of `getScalarType` types. The code is free of control flow
/// and of poison.
mlir::Value emitElementOp(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                          mlir::ValueRange operands);

/// Roughly how many machine instructions one vector of `op` takes: 1 for an addition.
int64_t getElementOpCost(mlir::Operation *op);

/// The scalar constant for `element`, as `DenseElementsAttr::getValues<Attribute>()` gives it.
mlir::Value emitElementConstant(mlir::ImplicitLocOpBuilder &b, mlir::Attribute element,
                                mlir::Type elementType);

} // namespace tenon
