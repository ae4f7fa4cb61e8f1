#pragma once

#include "Core/Ops/Builder.h"
#include "Core/Ops/WeightLayout.h"

namespace tenon {

/// The right operand of a product laid out as [panel][depth][column of the panel]. Register tiles
/// read that in place, front to back.
class Panels {
public:
  /// None unless `use` is such an operand, and `layout` has panels for it.
  static std::optional<Panels> find(mlir::OpOperand &use, WeightLayout layout);

  /// What is packed: the operand, or the narrower tensor that it is converted from.
  mlir::Value getSource() const { return source; }
  int64_t countBytes() const;

  mlir::Value pack(TensorBuilder &b) const;
  /// Makes `use` read views of `packed`.
  void supply(mlir::OpOperand &use, mlir::Value packed) const;

  bool operator==(const Panels &) const = default;

private:
  mlir::Value unpack(TensorBuilder &b, mlir::Value packed) const;
  int64_t countPanels() const { return llvm::divideCeilSigned(columns, width); }

  mlir::Value source;
  /// The source's dimensions: those of the depth, then those of the columns.
  Dims order;
  int64_t depth = 0, columns = 0, width = 0;
};

} // namespace tenon
