// Between constants and bytes. MLIR lays out elements as Tenon does, except that a dense attribute
// packs booleans into bits, and holds a splat's element once.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"

namespace tenon {

/// The bytes of a dense attribute or a resource, as MLIR holds them; empty for any other.
llvm::ArrayRef<char> getRawBytes(mlir::ElementsAttr value);

/// A copy in Tenon's layout, with a byte for each boolean. A splat gives one element.
std::string copyBytes(mlir::DenseElementsAttr value);

/// The constant whose elements are `bytes`, in Tenon's layout. Any boolean but 0 is true.
mlir::DenseElementsAttr getFromBytes(mlir::ShapedType type, llvm::ArrayRef<char> bytes);

} // namespace tenon
