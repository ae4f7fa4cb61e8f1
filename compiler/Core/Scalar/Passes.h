#pragma once

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/DialectConversion.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Core/Scalar/Passes.h.inc"

/// Makes integers and tensors of integers signless, through unrealized casts, and keeps every other
/// type: what `populateScalarHloToArithConversionPatterns` expects of its converter.
void addScalarTypeConversions(mlir::TypeConverter &converter);

} // namespace tenon
