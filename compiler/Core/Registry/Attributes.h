// The types and attributes that XLA's foreign function interface can express.
#pragma once

#include "xla/ffi/api/c_api.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"

namespace tenon {

/// `XLA_FFI_DataType_INVALID` for an element that the interface lacks, or packs into part of a
/// byte.
XLA_FFI_DataType getFfiType(mlir::Type element);
/// The same, but the type of a packed element is named too.
XLA_FFI_DataType getUnpackedFfiType(mlir::Type element);

/// `config` as nothing but strings, integers, floats, dense elements and dictionaries of those.
/// Null, and reported, if an attribute has no such form.
mlir::DictionaryAttr normalizeConfig(mlir::DictionaryAttr config,
                                     llvm::function_ref<mlir::InFlightDiagnostic()> refuse);

} // namespace tenon
