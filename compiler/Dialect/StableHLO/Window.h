// The window of a reduce_window, a select_and_scatter or a convolution.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace tenon::stablehlo {

/// The input is dilated and then padded, and the window slides over that. Each of its *places*
/// gives one element of the result, and each of its *taps* reads one element there.
struct Window {
  /// One dimension. A `Number` is an integer, or a symbolic one.
  struct Axis {
    /// The number of taps; `?` if it is known only at run time.
    int64_t size = 1;
    int64_t stride = 1;
    /// The padding, which crops if it is negative.
    int64_t low = 0, high = 0;
    /// The distance between the input's elements, and between the taps.
    int64_t baseDilation = 1, dilation = 1;
    /// Whether a convolution's first tap meets its filter's last element.
    bool isReversed = false;

    /// Where a tap lies in the dilated input.
    template <typename Number>
    Number locate(const Number &place, const Number &tap) const {
      return place * stride + tap * dilation - low;
    }
    /// The distance that a window of `taps` covers.
    template <typename Number>
    Number getSpan(const Number &taps) const {
      return (taps - 1) * dilation + 1;
    }

    // These need a static size.
    int64_t getPaddedSize(int64_t input) const;
    int64_t countPlaces(int64_t input) const;
    bool overlaps() const { return getSpan(size) > stride; }

    bool isDilated() const { return baseDilation != 1 || dilation != 1; }
    bool crops() const { return low < 0 || high < 0; }
  };

  /// One entry for each axis. What is absent has no effect.
  using List = std::optional<llvm::ArrayRef<int64_t>>;

  Window(llvm::ArrayRef<int64_t> sizes, List strides, List baseDilations, List dilations,
         mlir::DenseIntElementsAttr padding = {});

  /// The window of a verified op. A convolution's axes are its spatial dimensions, and a
  /// dynamic_conv's have no padding, since that is an operand.
  static Window of(mlir::Operation *op);

  /// One field of every axis, as in `list(&Axis::stride)`.
  llvm::SmallVector<int64_t> list(int64_t Axis::*field) const;
  bool any(bool (Axis::*test)() const) const;

  llvm::SmallVector<Axis, 4> axes;
};

} // namespace tenon::stablehlo
