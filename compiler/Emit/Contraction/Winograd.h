// Winograd's algorithm for a 3x3 window, F(4x4, 3x3): 36 multiplications give 16 output pixels,
// where the direct sums take 144.
#pragma once

#include "Emit/Contraction/Product.h"

namespace tenon::contraction {

/// A two-dimensional convolution with a 3x3 window, and with no stride, dilation or groups.
struct WinogradShape {
  /// The side of the squares of output pixels that are computed together.
  static constexpr int64_t kSide = 4;

  Index images;
  int64_t height, width;
  int64_t inputs, outputs;

  /// Whether the algorithm is clearly faster than the direct sums, with vectors of `lanes`.
  bool pays(int64_t lanes) const;
};

/// `product` has the rows (image, y, x) and the depth (tap y, tap x, input). Its lhs is in memory,
/// with as much padding as if the output were a whole number of squares.
void emitWinograd(const Product &product, const WinogradShape &shape);

} // namespace tenon::contraction
