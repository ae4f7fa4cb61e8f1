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

std::complex<double> tenon::getRootOfUnity(int64_t power, int64_t order) {
  // Whole quarter turns are taken out in integers, where they cost no precision.
  int64_t quarters = 4 * (power % order), turns = llvm::divideNearest(quarters, order);
  long double angle = std::numbers::pi_v<long double> / 2 * (turns * order - quarters) / order;
  std::complex<double> root(std::cos(angle), std::sin(angle));
  for (; turns > 0; --turns)
    root = {root.imag(), -root.real()};
  return root;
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
