// The IRDL definitions in the body of a transform.tenon.collect_matching.
#pragma once

#include "mlir/IR/Operation.h"

namespace tenon::matching {

/// What an `irdl.operation`, `irdl.type` or `irdl.attribute` describes, spelled "stablehlo.add",
/// "!builtin.tensor" or "#stablehlo.dot".
std::string getDescribedName(mlir::Operation *definition);

/// The definition that an `irdl.base` or `irdl.parametric` refers to; null for anything else.
mlir::Operation *getReferencedDefinition(mlir::Operation *constraint);

/// The op of kind `Part` in `definition`, such as its `irdl.operands`; null if it has none.
template <typename Part>
Part getPart(mlir::Operation *definition) {
  auto parts = definition->getRegion(0).getOps<Part>();
  return parts.empty() ? Part() : *parts.begin();
}

/// Checks that `body` holds only what the matcher understands.
mlir::LogicalResult verifyDefinitions(mlir::Block &body);

/// Checks that the op which `definition` describes exists, and so do the types and attributes that
/// it refers to. A dialect that is registered but not loaded is in no payload, and is not checked.
mlir::LogicalResult checkNames(mlir::Operation *definition);

} // namespace tenon::matching
