#pragma once

#include "Phases/Fuse/Merging.h"

#include <unordered_map>

namespace tenon {

/// Turns groups into kernels and their launches. Equal kernels are one.
class Outliner {
public:
  Outliner(mlir::func::FuncOp function, const Storage &storage, KernelLog *log = nullptr)
      : function(function), storage(storage), symbols(function->getParentOp()), log(log) {}

  /// Rewrites `block` as `steps`.
  void rewrite(mlir::Block &block, llvm::ArrayRef<Step> steps);
  /// Replaces `op` by the launch of a kernel that computes nothing else.
  void outlineAlone(mlir::Operation *op);

private:
  KernelOp keepUnique(mlir::OwningOpRef<KernelOp> kernel);
  /// Tells the log why `group`, which has become `kernel`, holds no more ops.
  void explain(const Group &group, llvm::ArrayRef<mlir::Value> results, llvm::StringRef kernel);

  mlir::func::FuncOp function;
  const Storage &storage;
  mlir::SymbolTable symbols;
  std::unordered_multimap<size_t, KernelOp> kernels;
  KernelLog *log;
  /// For the log, the kernel of each stage's lead.
  llvm::DenseMap<mlir::Operation *, llvm::StringRef> homes;
};

} // namespace tenon
