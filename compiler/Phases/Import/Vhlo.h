// VHLO, the versioned dialect of portable artifacts. Its ops exist only between reading an artifact
// and converting it.
#pragma once

#include "mlir/IR/Block.h"

namespace tenon {

/// Lets the reader of bytecode create VHLO ops. Their properties become plain attributes.
void loadVhloDialect(mlir::MLIRContext &context);

/// Whether the VHLO op `op` defines the attribute `name`. Any other belongs to the op's producer.
bool isVhloProperty(mlir::OperationName op, llvm::StringRef name);

/// Replaces each VHLO op in `block` by its counterpart in `stablehlo` or `func`.
mlir::LogicalResult convertVhloToStablehlo(mlir::Block &block);

} // namespace tenon
