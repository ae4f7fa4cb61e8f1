// The handlers of the custom calls that the kernels in Kernels/ serve.
#pragma once

#include "Lapack/Call.h"
#include "Shipped.h"
#include "tenon/NativeKernel.h"
#include "tenon/TargetRegistry.h"

namespace tenon::lapack {

/// The attribute that lists, for each result of a custom call, the operand that holds its shape.
constexpr llvm::StringLiteral kShapeOperands = "indices_of_shape_operands";

/// The element type of the first operand, if it is one of LAPACK's four.
std::optional<XLA_FFI_DataType> getMatrixType(stablehlo::CustomCallOp op);
constexpr llvm::StringLiteral kExpectsMatrixType =
    "expects a first operand of f32, f64, complex<f32> or complex<f64>";

/// Such as `lapack_cheevd_ffi`. `type` is one of the four, here and below.
std::string getTargetName(Routine routine, XLA_FFI_DataType type);

NativeKernel getKernel(Routine routine, XLA_FFI_DataType type);

/// Minor to major, for an array whose last two dimensions are a matrix, or for any other.
mlir::DenseIntElementsAttr getLayout(mlir::Builder &builder, int64_t rank, bool isMatrix);

/// The operands that `kShapeOperands` lists, if any. Declines the call unless they are as JAX
/// writes them: the last ones, in order, each a vector of integers.
mlir::FailureOr<mlir::OperandRange> getShapeOperands(stablehlo::CustomCallOp op,
                                                     mlir::PatternRewriter &rewriter);

/// Calls the kernel of `routine` for `type`, or declines a call that does not suit it.
mlir::LogicalResult lowerCall(std::optional<InstructionSet> instructions, Routine routine,
                              XLA_FFI_DataType type, stablehlo::CustomCallOp op,
                              mlir::PatternRewriter &rewriter);

/// Gives a checked call to a kernel of Dense/. Changes and gives nothing if none suits it.
std::optional<mlir::LogicalResult> lowerToOwnKernel(InstructionSet instructions, const Call &call,
                                                    stablehlo::CustomCallOp op,
                                                    mlir::PatternRewriter &rewriter);

/// Rewrites the `Eigh` of programs that were lowered for TPUs as a call of `syevd` or `heevd`.
mlir::LogicalResult rewriteEigh(stablehlo::CustomCallOp op, mlir::PatternRewriter &rewriter);

} // namespace tenon::lapack
