// Small handlers, and what else the tests of the registry and of dispatch share.
#pragma once

#include "tenon/TargetRegistry.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <gtest/gtest.h>

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

namespace tenon::test {

/// Text in which `!t` is `tensor<4xf32>`, and `@same` is the identity on it.
inline std::string makeProgram(llvm::StringRef body, llvm::StringRef functions = "") {
  return ("!t = tensor<4xf32> func.func @main(%x: !t) -> !t {" + body + "\nreturn %y : !t }\n" +
          "func.func private @same(%x: !t) -> !t { return %x : !t }\n" + functions)
      .str();
}

template <typename Op>
mlir::LogicalResult replaceWith(mlir::Operation *op, mlir::PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<Op>(op, op->getOperands().back());
  return mlir::success();
}

inline mlir::LogicalResult decline(mlir::Operation *op, mlir::PatternRewriter &rewriter) {
  return rewriter.notifyMatchFailure(op, "not today");
}

inline stablehlo::CustomCallOp createCall(mlir::OpBuilder &b, llvm::StringRef name, mlir::Value x) {
  return stablehlo::CustomCallOp::create(b, x.getLoc(), x.getType(), x,
                                         b.getNamedAttr("call_target_name", b.getStringAttr(name)));
}

/// A handler that replaces its op with a custom call of `name`.
inline auto forwardTo(llvm::StringRef name) {
  return [name](mlir::Operation *op, mlir::PatternRewriter &rewriter) {
    rewriter.replaceOp(op, createCall(rewriter, name, op->getOperand(0)));
    return mlir::success();
  };
}

inline void require(mlir::LogicalResult result) { ASSERT_TRUE(succeeded(result)); }

} // namespace tenon::test
