#pragma once

#include "Phases/Fuse/Merging.h"

#include <unordered_map>

namespace tenon {

/// Turns groups into kernels and their launches. Equal kernels are one.
class Outliner {
public:
  Outliner(mlir::func::FuncOp function, const Storage &storage)
      : function(function), storage(storage), symbols(function->getParentOp()) {}

  /// Rewrites `block` as `steps`.
  void rewrite(mlir::Block &block, llvm::ArrayRef<Step> steps);
  /// Replaces `op` by the launch of a kernel that computes nothing else.
  void outlineAlone(mlir::Operation *op);

private:
  KernelOp keepUnique(mlir::OwningOpRef<KernelOp> kernel);

  mlir::func::FuncOp function;
  const Storage &storage;
  mlir::SymbolTable symbols;
  std::unordered_multimap<size_t, KernelOp> kernels;
};

} // namespace tenon
