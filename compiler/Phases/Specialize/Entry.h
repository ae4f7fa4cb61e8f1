// The function that a library is made of, and what its callers pass.
#pragma once

#include "Phases/Specialize/Passes.h"
#include "tenon/Options.h"
#include "tenon/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// Reports an entry that is missing, or that `options` give no platform index to and should, or the
/// other way round.
mlir::FailureOr<mlir::func::FuncOp> findEntry(mlir::ModuleOp module,
                                              const SpecializeOptions &options);

/// Callers pass a quantized tensor as the integers that it stores.
mlir::Type getStoredType(mlir::Type type);

/// Does what `Module::signature` promises. The platform index is no argument, and the extents last
/// as long as the context.
mlir::FailureOr<Signature> getSignature(mlir::func::FuncOp entry, const BindOptions &bind = {},
                                        std::optional<size_t> devices = std::nullopt);

/// What compiling `module` with `options` specializes it to. Reports arguments that do not fit.
mlir::FailureOr<SpecializeOptions> getSpecialization(mlir::ModuleOp module,
                                                     const CompileOptions &options);

} // namespace tenon
