#include "Base/Arrays/Array.h"

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

using namespace llvm;
using namespace tenon;

namespace {

/// Keeps a deep network's values finite, knowing only the shape of each argument. Integers are
/// 0 or 1, since one may index a table of only two rows.
RandomRange chooseRange(ArrayRef<int64_t> shape) {
  // Scalars and vectors may be variances, scales or step sizes.
  if (shape.size() < 2)
    return {0.25, 1};
  // A batch of one is an input.
  if (shape.front() == 1 && shape[1] != 1)
    return {-1, 1};
  // Anything else may be a weight, with its outputs along its first or its last dimension.
  double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
  double fanIn = size / std::max<int64_t>({shape.front(), shape.back(), 1});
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

Expected<Array> tenon::makeRandomArray(tenon_element element, ArrayRef<int64_t> shape,
                                       uint64_t seed) {
  return makeRandomArray(element, shape, seed, chooseRange(shape));
}

Expected<Array> tenon::makeRandomArray(tenon_element element, ArrayRef<int64_t> shape,
                                       uint64_t seed, RandomRange range) {
  Expected<Array> array = Array::allocate(element, shape);
  if (!array)
    return array;
  Format format(element);
  int integerBits = std::min(range.integerBits, format.bits - (format.kind == Format::Signed));
  std::mt19937 random(seed);
  for (size_t i = 0, count = array->size() * format.parts(); i < count; ++i) {
    double unit = random() * 0x1p-32;
    array->setPart(format, i,
                   format.semantics ? encode(range.low + unit * (range.high - range.low), format)
                                    : uint64_t(std::ldexp(unit, integerBits)));
  }
  return array;
}
