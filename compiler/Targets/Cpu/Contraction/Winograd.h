// Winograd's algorithm for a 3x3 window. F(2x2, 3x3) gets 4 output pixels from 16 multiplications
// and F(4x4, 3x3) gets 16 from 36, where the direct sums take 9 for each.
#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// A two-dimensional convolution with a 3x3 window, and with no stride, dilation or groups.
struct WinogradShape {
  /// With the first, each output is computed from its own window, and the factors are powers of
  /// two. With the second, all the outputs of a square read all its inputs, and round more.
  static constexpr int64_t kLocalSide = 2, kInexactSide = 4;

  /// The side of the squares of output pixels that are computed together.
  int64_t side;
  Index images, height, width;
  int64_t inputs, outputs;

  /// The algorithm's time as a part of the direct sums', with vectors of `lanes`.
  double estimateShare(int64_t lanes) const;
};

/// The input, in memory and without its padding. Its features are contiguous.
struct WinogradInput {
  mlir::Value pointer;
  /// The offset of a pixel, which need be right only inside the image.
  llvm::function_ref<Index(const Index &image, const Index &y, const Index &x)> locate;
  Index height, width;
  /// The padding before it.
  int64_t top, left;
};

/// `product` has the rows (image, y, x) and the depth (tap y, tap x, input). Its lhs is not used.
void emitWinograd(const Product &product, const WinogradShape &shape, const WinogradInput &input);

} // namespace tenon::contraction
