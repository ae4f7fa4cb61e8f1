// A composite or a custom call as a Python handler sees it.
#pragma once

#include "Errors.h"

#include "tenon/NamedOpView.h"
#include "tenon/runtime.h"

namespace tenon::python {

/// Empty unless `type` is a tensor that NumPy can hold.
std::optional<tenon_element> findArrayElement(mlir::Type type);

/// The name, version, operand types, result types and attributes. Needs the GIL.
nb::tuple describeNamedOp(const NamedOpView &op);

} // namespace tenon::python
