// MLIR's greedy driver deletes dead ops, and visits code that nothing calls. Neither suits
// handlers, so they have a driver that does nothing but offer ops.
#pragma once

#include "Core/Registry/Offer.h"

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

using OfferFunction = llvm::function_ref<Outcome(mlir::Operation *, mlir::PatternRewriter &)>;

/// Offers each composite and custom call under `root`, in order and before those in its regions.
/// What a rewrite creates or changes is offered next. Fails if that does not come to an end.
mlir::LogicalResult offerAllOps(mlir::Operation *root, OfferFunction offer);

/// The same for the public functions of `module`, and for each other function once a call of it is
/// reached. The ops of AlgorithmOps.h are offered too, as custom calls.
mlir::LogicalResult offerReachableOps(mlir::ModuleOp module, OfferFunction offer);

} // namespace tenon
