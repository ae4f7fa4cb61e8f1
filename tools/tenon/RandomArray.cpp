#include "Array.h"

#include <bit>
#include <cmath>
#include <random>

using namespace llvm;
using namespace tenon;
using namespace tenon::cli;

namespace {

struct Range {
  double low, high;
};

/// Keeps a deep network's values finite, knowing only the shape of each argument.
Range chooseRange(const Array &array) {
  ArrayRef<int64_t> shape = array.shape;
  // Scalars and vectors may be variances, scales or step sizes.
  if (shape.size() < 2)
    return {0.25, 1};
  // A batch of one is an input.
  if (shape.front() == 1 && shape[1] != 1)
    return {-1, 1};
  // Anything else may be a weight, with its outputs along its first or its last dimension.
  double fanIn = double(array.size()) / std::max<int64_t>({shape.front(), shape.back(), 1});
  double bound = std::sqrt(3 / std::max(fanIn, 1.0));
  return {-bound, bound};
}

uint64_t encode(double value, const Format &format) {
  if (format.bits == 64)
    return std::bit_cast<uint64_t>(value);
  if (format.bits == 32)
    return std::bit_cast<uint32_t>(float(value));
  APFloat narrow(APFloat::semanticsHasSignedRepr(*format.semantics) ? value : std::abs(value));
  bool inexact = false;
  narrow.convert(*format.semantics, APFloat::rmNearestTiesToEven, &inexact);
  return narrow.bitcastToAPInt().getZExtValue();
}

} // namespace

Expected<Array> cli::makeRandomArray(tenon_element element, ArrayRef<int64_t> shape,
                                     uint64_t seed) {
  Expected<Array> array = Array::allocate(element, shape);
  if (!array)
    return array;
  Format format(element);
  auto [low, high] = chooseRange(*array);
  std::mt19937 random(seed);
  for (size_t i = 0, count = array->size() * format.parts(); i < count; ++i) {
    double unit = random() * 0x1p-32;
    // An integer may index a table of only two rows.
    array->setPart(format, i,
                   format.semantics ? encode(low + unit * (high - low), format) : unit >= 0.5);
  }
  return array;
}
