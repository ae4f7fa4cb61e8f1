// Which elements of its operands each StableHLO op reads for one element of its result. Fusion,
// scalarization and code generation all take their view of an op from here.
#pragma once

#include "Core/Index/Index.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// An element of an operand, and when it is meant. `index` is in bounds even when it is not.
struct Source {
  mlir::Value tensor;
  Indices index;
  /// Each must be at least 0. Those that always are have been left out.
  Indices conditions;
};

/// Whether `op` shows a buffer through other strides: broadcast, reshape, transpose, slice,
/// reverse.
bool isView(mlir::Operation *op);

/// Whether each element of the result is an element of an operand: the views, pad, concatenate,
/// dynamic_slice and gather.
bool movesData(mlir::Operation *op);

/// For an op that moves data, the element at `index` is that of the first source whose conditions
/// hold. The last has none. If there are more than two, those of one imply those of the next.
llvm::SmallVector<Source, 2> getSources(mlir::Operation *op, llvm::ArrayRef<Index> index,
                                        IndexContext &context);

/// For an element op, the index of `operand`, which may have rank 0.
llvm::ArrayRef<Index> getOperandIndex(mlir::Value operand, llvm::ArrayRef<Index> index);

/// Whether each element of the result combines the terms at all points of a space: reduce,
/// reduce_window, dot_general and convolution.
bool accumulates(mlir::Operation *op);

/// A limit on code size: each reader of a short reduction gets a copy of every term.
constexpr int64_t kMaxShortTerms = 4;

/// Whether `op` is a reduce of so few terms that it is written out wherever it is read.
bool isShortReduction(mlir::Operation *op);

/// The shape of the space of terms. Also the window of a select_and_scatter.
Indices getTermShape(mlir::Operation *op, IndexContext &context);

/// The inputs of the term at `point`, or its two factors. Conditions fail where it is padding.
llvm::SmallVector<Source, 2> getTerm(mlir::Operation *op, llvm::ArrayRef<Index> index,
                                     llvm::ArrayRef<Index> point, IndexContext &context);

/// How many leading operands of `op` become its results, with only some elements changed.
size_t countUpdatedOperands(mlir::Operation *op);

/// The element of operand 0 that the update's element at `index` goes to, for scatter and
/// dynamic_update_slice. Conditions fail where it is dropped, and only then is it out of bounds.
Source getDestination(mlir::Operation *op, llvm::ArrayRef<Index> index, IndexContext &context);

} // namespace tenon
