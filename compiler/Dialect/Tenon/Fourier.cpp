#include "Dialect/Tenon/Fourier.h"

#include "mlir/IR/BuiltinTypes.h"

#include <numbers>

using namespace mlir;

SmallVector<int64_t> tenon::getPrimeFactors(int64_t number, int64_t largest) {
  SmallVector<int64_t> factors;
  for (int64_t factor = 2; factor <= std::min(number, largest); ++factor)
    for (; number % factor == 0; number /= factor)
      factors.push_back(factor);
  return factors;
}

bool tenon::isSmooth(int64_t number, int64_t largest) {
  return llvm::product_of(getPrimeFactors(number, largest)) == number;
}

std::complex<double> tenon::getRootOfUnity(int64_t power, int64_t order, Type part) {
  // Whole quarter turns are taken out in integers, where they cost no precision.
  int64_t quarters = 4 * (power % order), turns = llvm::divideNearest(quarters, order);
  long double angle = std::numbers::pi_v<long double> / 2 * (turns * order - quarters) / order;
  std::complex<double> root = part && part.isF32() ? std::polar(1.0, static_cast<double>(angle))
                                                   : std::complex<double>(std::polar(1.0L, angle));
  for (; turns > 0; --turns)
    root = {root.imag(), -root.real()};
  return root;
}

int64_t tenon::getChirpLength(int64_t length) {
  int64_t best = std::numeric_limits<int64_t>::max();
  for (int64_t odd : {1, 3, 5, 9, 15})
    best = std::min<int64_t>(best, odd * llvm::PowerOf2Ceil(llvm::divideCeil(2 * length, odd)));
  return best;
}

/// Transforms each `stride`-th of `points`, whose number has no prime factor above 5. `roots` are
/// those of the order `result.size() * stride`.
static void transform(const std::complex<double> *points, int64_t stride,
                      ArrayRef<std::complex<double>> roots,
                      MutableArrayRef<std::complex<double>> result) {
  int64_t size = result.size(), radix = size % 2 == 0 ? 2 : size % 3 == 0 ? 3 : 5;
  if (size == 1) {
    result[0] = *points;
    return;
  }
  int64_t rest = size / radix;
  for (int64_t j = 0; j < radix; ++j)
    transform(points + j * stride, stride * radix, roots, result.slice(j * rest, rest));
  std::array<std::complex<double>, 5> terms;
  for (int64_t k = 0; k < rest; ++k) {
    for (int64_t j = 0; j < radix; ++j)
      terms[j] = result[j * rest + k] * roots[j * k * stride];
    for (int64_t q = 0; q < radix; ++q) {
      std::complex<double> sum = terms[0];
      for (int64_t j = 1, power = q; j < radix; ++j, power += power + q < radix ? q : q - radix)
        sum += terms[j] * roots[power * rest * stride];
      result[q * rest + k] = sum;
    }
  }
}

std::vector<std::complex<double>> tenon::getChirpFilter(int64_t length) {
  int64_t padded = getChirpLength(length);
  std::vector<std::complex<double>> filter(padded), roots(padded), spectrum(padded);
  for (int64_t j = 0; j < length; ++j)
    filter[j] = filter[(padded - j) % padded] = std::conj(getRootOfUnity(j * j, 2 * length));
  // A quarter turn is exact.
  for (int64_t k = 0; k < padded; ++k)
    roots[k] = padded % 4 == 0 && 4 * k >= padded ? roots[k - padded / 4] * std::complex(0.0, -1.0)
                                                  : getRootOfUnity(k, padded);
  transform(filter.data(), 1, roots, spectrum);
  return spectrum;
}

template <typename Part>
static DenseElementsAttr roundTo(RankedTensorType type, ArrayRef<std::complex<double>> values) {
  std::vector<std::complex<Part>> rounded(values.begin(), values.end());
  return DenseElementsAttr::getFromRawBuffer(
      type, {reinterpret_cast<const char *>(rounded.data()), rounded.size() * 2 * sizeof(Part)});
}

DenseElementsAttr tenon::getComplexElements(RankedTensorType type,
                                            ArrayRef<std::complex<double>> values) {
  Type part = type.getElementType();
  if (auto complex = dyn_cast<ComplexType>(part))
    part = complex.getElementType();
  return part.isF32() ? roundTo<float>(type, values) : roundTo<double>(type, values);
}
