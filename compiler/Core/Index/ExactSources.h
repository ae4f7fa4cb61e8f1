// For code that has tested a source's conditions before it reads the source.
#pragma once

#include "Core/Index/IndexMaps.h"

namespace tenon {

/// As getSources and getTerm, without the clamps: an index is in bounds only where it is meant.
llvm::SmallVector<Source, 2> getExactSources(mlir::Operation *op, llvm::ArrayRef<Index> index,
                                             IndexContext &context);
llvm::SmallVector<Source, 2> getExactTerm(stablehlo::ReduceWindowOp op, llvm::ArrayRef<Index> index,
                                          llvm::ArrayRef<Index> point, IndexContext &context);

} // namespace tenon
