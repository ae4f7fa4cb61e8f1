// A composite or a custom call as a Python handler sees it.
#pragma once

#include "Errors.h"

#include "tenon/runtime.h"

#include "mlir/IR/Operation.h"

namespace tenon::python {

llvm::StringRef getName(mlir::Operation *op);

/// A composite's attributes, or a custom call's configuration.
mlir::DictionaryAttr getAttributes(mlir::Operation *op);

/// The operands without those that only carry JAX's platform, dimensions or result shapes.
llvm::SmallVector<mlir::Value> getDataOperands(mlir::Operation *op);

/// Empty unless `type` is a tensor that NumPy can hold.
std::optional<tenon_element> findElement(mlir::Type type);

/// The name, version, operand types, result types and attributes. Needs the GIL.
nb::tuple describeNamedOp(mlir::Operation *op, llvm::ArrayRef<mlir::Value> operands);

} // namespace tenon::python
