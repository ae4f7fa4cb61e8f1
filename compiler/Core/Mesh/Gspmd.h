// GSPMD's shardings, as Shardy's.
#pragma once

#include "tenon/Dialect/Sdy.h"

namespace tenon {

/// The `mhlo.sharding` of a function's argument or of an op's only result, or null.
mlir::StringAttr findGspmdSharding(mlir::Value value);

/// Reads `given`, which is HLO's text or an OpSharding proto, for a value of `type`. The mesh has
/// an axis for each dimension of the grid of tiles. Errors are reported at `op`.
mlir::FailureOr<sdy::TensorShardingAttr>
readGspmdSharding(mlir::Operation *op, llvm::StringRef given, mlir::Type type, int64_t deviceCount);

/// That of `findGspmdSharding`, if it splits the value among devices; or null.
sdy::TensorShardingAttr findGspmdTiling(mlir::Value value);

/// The number of devices that `given` lists, or else 1.
int64_t countGspmdDevices(llvm::StringRef given);

sdy::TensorShardingAttr getReplicatedSharding(mlir::Type type, int64_t deviceCount);

} // namespace tenon
