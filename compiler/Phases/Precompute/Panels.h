#pragma once

#include "Core/Ops/Builder.h"

namespace tenon {

/// The right operand of a product laid out as [panel][depth][column of the panel], where a panel is
/// a cache line of sums wide. Register tiles read that in place, front to back. The layout depends
/// on neither the processor nor the other operand, so programs can share it.
class Panels {
public:
  /// None unless `use` is such an operand, and gains from it.
  static std::optional<Panels> find(mlir::OpOperand &use);

  /// What is packed: the operand, or the narrower tensor that it is converted from.
  mlir::Value getSource() const { return source; }
  int64_t countBytes() const;

  mlir::Value pack(TensorBuilder &b) const;
  /// The source, as views of `packed`.
  mlir::Value unpack(TensorBuilder &b, mlir::Value packed) const;

  bool operator==(const Panels &) const = default;

private:
  int64_t countPanels() const { return llvm::divideCeilSigned(columns, width); }

  mlir::Value source;
  /// The source's dimensions: those of the depth, then those of the columns.
  Dims order;
  int64_t depth = 0, columns = 0, width = 0;
};

} // namespace tenon
