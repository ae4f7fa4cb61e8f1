// Generated code's view of the runtime: see runtime/program.h.
#pragma once

#include "runtime/program.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"

namespace tenon {

/// Reads a call's `tenon_frame`. It remembers what it has built, so each use of an object must
/// dominate the later ones.
class Frame {
public:
  Frame(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer) : b(b), pointer(pointer) {}

  mlir::Value getPointer() const { return pointer; }

  /// The pointer or i64 at an offset in the frame.
  mlir::Value loadPointer(size_t offset);
  mlir::Value loadInteger(size_t offset);

  /// The i64 value of an expression in the extent symbols. It cannot trap.
  mlir::Value evaluate(mlir::AffineExpr expression);

private:
  mlir::Value load(size_t offset, mlir::Type type);
  mlir::Value compute(mlir::AffineExpr expression);

  mlir::ImplicitLocOpBuilder &b;
  mlir::Value pointer;
  llvm::DenseMap<size_t, mlir::Value> fields;
  llvm::DenseMap<mlir::AffineExpr, mlir::Value> values;
};

mlir::Value addBytes(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer, mlir::LLVM::GEPArg bytes);

/// Stack memory that the function around the builder reserves once, on entry.
mlir::Value allocateOnStack(mlir::ImplicitLocOpBuilder &b, int64_t bytes);

/// Calls a function of the runtime, declaring it if need be. `result` may be void.
mlir::LLVM::CallOp callRuntime(mlir::ImplicitLocOpBuilder &b, mlir::SymbolTable &symbols,
                               llvm::StringRef name, mlir::Type result, mlir::ValueRange arguments);

} // namespace tenon
