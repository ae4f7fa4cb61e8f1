#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// The results of a product that its stage throws away, by selecting on comparisons of iotas.
class Mask {
public:
  explicit Mask(const Product &product);

  /// Runs `hidden` if no result in the tile at `corner` can be used, and otherwise `visible`.
  void choose(const Point &corner, int64_t height, int64_t width,
              llvm::function_ref<void()> visible, llvm::function_ref<void()> hidden) const;

private:
  /// A result is used only where `value` is at least 0.
  struct Bound {
    Index value;
    int64_t rowStride;
    int64_t columnStride;
  };

  /// Adds what follows from the element of `predicate` at `index` being `truth`.
  void require(mlir::Value predicate, Indices index, bool truth);

  const Product &p;
  llvm::SmallVector<Bound> bounds;
};

} // namespace tenon::contraction
