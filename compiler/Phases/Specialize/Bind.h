#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

struct DispatchReport;
struct Weight;

struct BindOptions {
  std::vector<std::string> files;
  /// Large constants refer to these in place, so they must outlast the IR.
  llvm::ArrayRef<Weight> arrays;
  /// If not null, is told what was bound to what.
  DispatchReport *report = nullptr;

  bool empty() const { return files.empty() && arrays.empty(); }
};

std::unique_ptr<mlir::Pass> createBindPass(llvm::StringRef function, const BindOptions &options);

/// What a library would call each argument of `entry`. Empty for one that has no name.
std::vector<std::string> findArgumentNames(mlir::func::FuncOp entry);

/// The arguments that the pass would take out of `entry`. No tensor is read.
mlir::FailureOr<llvm::BitVector> findBoundArguments(mlir::func::FuncOp entry,
                                                    const BindOptions &options);

} // namespace tenon
