// Calls of the kernels in Kernels/, which are built for each instruction set and linked in. They
// cost no compile time, and need only libc.
#pragma once

#include "Dense/Problem.h"
#include "Shipped.h"

namespace tenon::dense {

/// Fills in what follows from the type of the first matrix.
Problem describe(Routine routine, mlir::Type matrix, Index flags = 0);

/// Whether a kernel can take arrays of these types, which start with the batch of `problem`. They
/// must agree on which extents of that are known, and have no other that is unknown or 0.
bool canCall(const Problem &problem, mlir::TypeRange operands, mlir::TypeRange results);

/// Creates a call under the name of `op`, and gives its results. `Routine` lists the arrays.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
createCall(InstructionSet instructions, const Problem &problem, stablehlo::CustomCallOp op,
           mlir::ValueRange operands, mlir::TypeRange results, mlir::PatternRewriter &rewriter);

} // namespace tenon::dense
