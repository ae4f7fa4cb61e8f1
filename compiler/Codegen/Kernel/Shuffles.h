// Moves between vectors of neighbours in memory and vectors of every n-th element. Each step is a
// shuffle of two vectors, which every processor does well.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon {

/// Whether whole vectors and shuffles reach elements `stride` apart sooner than `width` lanes do
/// one by one.
bool isShuffledStride(const Processor &target, int64_t stride, mlir::Type element, int64_t width);

/// The shuffles for each vector when all of `count` components are taken apart or put together.
int64_t countShuffles(int64_t count);

/// The elements at `positions` of `pieces` laid end to end, which are vectors of one width. There
/// are no more positions than that.
mlir::Value takeLanes(KernelBuilder &b, llvm::ArrayRef<mlir::Value> pieces,
                      llvm::ArrayRef<int64_t> positions);

/// Every n-th element of n `pieces` laid end to end, from `component` on.
mlir::Value deinterleave(KernelBuilder &b, llvm::ArrayRef<mlir::Value> pieces, int64_t component);

/// The pieces of which `components` are the components.
Values interleave(KernelBuilder &b, llvm::ArrayRef<mlir::Value> components);

} // namespace tenon
