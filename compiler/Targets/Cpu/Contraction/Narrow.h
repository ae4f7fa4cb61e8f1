// Convolutions with too few output features to fill a vector.
#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// What the vectors of a narrow convolution run along.
enum class NarrowForm {
  Outputs, ///< The output features, with the other lanes idle.
  Depth,   ///< The input features of neighbouring taps, to be summed across the lanes.
  Line,    ///< Neighbouring pixels of one input feature.
};

/// One group of a convolution, whose pixels come in lines.
struct NarrowShape {
  int64_t lanes, outputs, depth;
  /// The stretch of the depth that is contiguous, if the input has its features last.
  int64_t run;
  /// The distance in the input between neighbours in a line.
  int64_t step;
  double length, pixels;
  /// For each pixel, the elements of the input to transpose if its features must be last, and if
  /// its lines must be.
  double transposedForDepth, transposedForLine;

  static bool suits(int64_t outputs, int64_t lanes) { return 4 * outputs <= 3 * lanes; }
  NarrowForm chooseForm() const;
};

/// `product` has the pixels of one line as its rows, and a constant depth. With vectors along a
/// line of run-time length, lhs can be read up to the end of a vector.
void emitNarrow(Product product, const Axes &lines, NarrowForm form);

} // namespace tenon::contraction
