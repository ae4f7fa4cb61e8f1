#pragma once

#include "Codegen/Kernel/Evaluator.h"

namespace tenon {

class Trace;

/// The rows that a stage of a row kernel works on, out of `total`.
struct RowBlock {
  Index total;
  Index begin;
  Index end;
};

/// What one emitter turns into code: the body of a kernel, or of a stage of a row kernel. The
/// evaluator already knows the buffers that the body reads.
struct Stage {
  struct Output {
    mlir::Value tensor;
    Buffer buffer;

    mlir::Value load(Evaluator &b, llvm::ArrayRef<Index> index) const;
    void store(Evaluator &b, mlir::Value element, llvm::ArrayRef<Index> index) const;
  };

  mlir::Block *body;
  llvm::SmallVector<Output> outputs;
  std::optional<RowBlock> rows;
  /// Off, the code is the plainest that gives the result.
  bool optimize = true;
  /// See `CompileOptions::inexactConvolutions`.
  bool inexactConvolutions = false;
  /// An output may lie over an input, so each point must be visited once, by `storeOutputs`.
  bool isInPlace = false;
  /// A loop launches it, so longer code may repay itself although one launch has little work.
  bool isRepeated = false;

  /// Evaluates and stores each output that has as many elements as `shape`, at the row-major
  /// position that `index` has in `shape`.
  void storeOutputs(Evaluator &b, llvm::ArrayRef<Index> shape, llvm::ArrayRef<Index> index) const;
  /// The dry run of storeOutputs.
  void traceOutputs(Evaluator &b, Trace &trace, llvm::ArrayRef<Index> shape,
                    llvm::ArrayRef<Index> index) const;
};

} // namespace tenon
