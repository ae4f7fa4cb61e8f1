// What the targets have in common: checking a call's types, and walking its batch.
#pragma once

#include "Dense/Kernels.h"
#include "Factor/Tensor.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon::factor {

class Call {
public:
  /// `element` is the one type that the target takes, or null if it takes any. With
  /// `instructions`, all but tiny matrices go to native kernels.
  Call(stablehlo::CustomCallOp op, mlir::PatternRewriter &rewriter, mlir::Type element,
       std::optional<InstructionSet> instructions)
      : op(op), rewriter(rewriter), element(element), instructions(instructions) {}

  /// The native kernel that has the same meaning as a target.
  struct Kernel {
    dense::Routine routine;
    dense::Index flags = 0;
  };

  /// These decline the call if the attribute is missing or has another value.
  mlir::FailureOr<char> getLetter(llvm::StringRef name, llvm::StringRef choices);
  mlir::FailureOr<bool> getFlag(llvm::StringRef name);

  /// Replaces the call by `kernel` or by `compute`, if its types fit `signature`.
  ///
  /// A signature such as "mn -> mn #k #" has a word for each operand and result, with a letter for
  /// each dimension after the batch. `#` marks 32-bit integers. `k` is the length of the first
  /// operand's diagonal, and `t` is no more than that.
  ///
  /// `compute` gets single matrices, or a whole batch of tiny ones.
  mlir::LogicalResult replace(llvm::StringRef signature, Kernel kernel,
                              llvm::function_ref<Tensors(Tensors)> compute);

private:
  mlir::Attribute getAttribute(llvm::StringRef name);
  mlir::ValueRange getOperands();
  mlir::LogicalResult check(llvm::StringRef signature);
  dense::Problem describe(Kernel kernel);
  mlir::LogicalResult callKernel(const dense::Problem &problem, Tensors operands);
  mlir::LogicalResult decline(const llvm::Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  }

  stablehlo::CustomCallOp op;
  mlir::PatternRewriter &rewriter;
  mlir::Type element;
  std::optional<InstructionSet> instructions;
};

} // namespace tenon::factor
