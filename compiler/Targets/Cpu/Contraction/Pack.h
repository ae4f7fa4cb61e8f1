// Copies of operands in the order in which tiles read them, and in the type of the sums.
#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// A block of an operand: some members (rows of lhs, or columns of rhs) over some of the depth.
struct OperandBlock {
  Span members;
  Span depth;
  /// Reads `width` lanes, at a member and a depth that count from the block's corner.
  llvm::function_ref<mlir::Value(const Index &member, const Index &depth, int64_t width)> read;
  /// Whether tiles read all of the last panel, and not just the vectors that have a member.
  bool fillsPanels = false;
};

/// Scratch memory laid out as [panel][depth][member of the panel].
class PackedPanels {
public:
  PackedPanels(const Product &product, int64_t members, int64_t depth, int64_t panelWidth);

  /// Copies with vectors along the members. The last panel is filled up with zeros.
  void copy(const OperandBlock &block) const;
  /// Copies with vectors along the depth, and transposes them. Panels are whole vectors wide, or
  /// one member. The last vector is filled up by repeating a member.
  void copyTransposed(const OperandBlock &block) const;

  /// Copies one step in depth, a member at a time.
  void copyStep(const Index &members, const Index &depth,
                llvm::function_ref<mlir::Value(const Index &member)> read) const;

  mlir::Value load(const Index &panel, const Index &member, const Index &depth) const;

private:
  Index offsetOf(const Index &panel, const Index &member, const Index &depth) const;
  void store(mlir::Value value, const Index &panel, const Index &member, const Index &depth) const;

  const Product &product;
  int64_t panelWidth;
  int64_t pitch;
  mlir::Value pointer;
};

} // namespace tenon::contraction
