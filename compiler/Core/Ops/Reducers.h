// How terms are accumulated. docs/reference/numerics.md states the rule.
#pragma once

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// No sum of floats takes in more terms than this, one after another, before it is set aside. A
/// product's tiles have longer runs; see Targets/Cpu/Contraction/Tile.h.
constexpr int64_t kMaxChain = 64;

/// What the region of a reduce, reduce_window, scan or scatter does with its terms.
class Reducer {
public:
  explicit Reducer(mlir::Region &body);

  /// The element op that is all that the region does, if it takes the total and then the term, or
  /// is commutative.
  mlir::Operation *getCombiner() const { return combiner; }
  bool isCommutative() const;
  /// The element that a commutative reducer passes over, to the bit. Null if it has none.
  mlir::Attribute getIdentity() const;
  /// Any other reducer must see its terms in order.
  bool mayReorder() const { return bool(getIdentity()); }
  /// Whether it is log(exp(a) + exp(b)), as JAX writes that. It is associative, and passes over
  /// -inf.
  bool isLogSum() const;

  /// The type of the total if this adds floats or complex numbers, whose long sums are blocked.
  mlir::Type getBlockedType() const;
  /// The type in which totals of `element` are kept while up to `terms` are taken in.
  mlir::Type getSumType(mlir::Type element, double terms) const;

private:
  mlir::Region &body;
  mlir::Operation *combiner = nullptr;
};

/// The element that makes the element op `op` return its other operand, to the bit. Null if it has
/// none, or is not commutative.
mlir::Attribute getIdentity(mlir::Operation *op);

/// f32 for a narrower float, and otherwise `element`.
mlir::Type getSumType(mlir::Type element);

/// The type in which a dot_general or convolution sums. For floats it is the widest of its types,
/// and at least f32. Integers have at least 32 bits.
mlir::Type getSumType(mlir::Operation *product);

/// The type in which `op` accumulates the updates of one `element`, if that is wider than the
/// float. A scatter cannot be blocked, so very many updates get f64.
mlir::Type getWiderSumType(stablehlo::ScatterOp op, mlir::Type element);

} // namespace tenon
