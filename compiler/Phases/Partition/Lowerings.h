// The parts of --tenon-lower-devices.
#pragma once

#include "Phases/Partition/Transfers.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Gives manual regions, collectives and ids their values on a single device.
mlir::LogicalResult lowerForOneDevice(mlir::func::FuncOp function);

/// Refuses `op` unless transfers can carry values of all these types, or they are tokens.
mlir::LogicalResult checkTransferable(mlir::Operation *op, mlir::TypeRange types);

/// Inlines each manual region, between ops that cut this device's shards and gather the results.
mlir::LogicalResult lowerManualRegions(mlir::func::FuncOp function, Network &network);

/// Makes a function of one device's arguments take and return those of all devices.
mlir::LogicalResult stackSignature(mlir::func::FuncOp function, Network &network);

/// Replaces every op that `involvesDevices`.
mlir::LogicalResult lowerCollectives(mlir::func::FuncOp function, Network &network);

} // namespace tenon
