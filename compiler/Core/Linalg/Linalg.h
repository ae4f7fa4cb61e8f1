// One StableHLO op as upstream's linalg, tensor, arith, math, complex and scf ops.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Why `convertToLinalg` cannot take `op`, as words that follow its name; empty if it can.
std::string findLinalgObstacle(mlir::Operation *op);

/// Replaces `op`, and returns the linalg ops among those that it made, in program order. They
/// include the fills, transposes and conversions around the main op, and a reshape or a sort has
/// none. Fails silently, with the IR untouched, if there is an obstacle.
///
/// `op` need not be simplified, and its neighbours keep their types: an unsigned tensor goes to
/// and from its signless form through a `stablehlo.bitcast_convert`.
mlir::FailureOr<llvm::SmallVector<mlir::Operation *>> convertToLinalg(mlir::RewriterBase &rewriter,
                                                                      mlir::Operation *op);

} // namespace tenon
