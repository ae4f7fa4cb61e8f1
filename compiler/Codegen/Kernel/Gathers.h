// Loads of vectors whose lanes' addresses come from an array of indices.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon {

/// Where the indices choose among few elements, loads them all and chooses in registers. Null if
/// `offset` is not of that kind.
mlir::Value loadAndChoose(KernelBuilder &b, mlir::Value pointer, const Index &offset,
                          mlir::Type element);

/// Loads each lane from its own address. Null if no index is looked up for each lane, or if there
/// is no better way than to take the offsets apart one by one.
mlir::Value gatherLanes(KernelBuilder &b, mlir::Value pointer, const Index &offset,
                        mlir::Type element);

} // namespace tenon
