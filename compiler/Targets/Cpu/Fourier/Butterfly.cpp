#include "Targets/Cpu/Fourier/Butterfly.h"

#include "Dialect/Tenon/Fourier.h"
#include "Targets/Cpu/Loops/Vectors.h"

using namespace mlir;

namespace tenon::fourier {

static Expr multiplyAdd(KernelBuilder &b, Expr x, Expr y, Expr sum) {
  return {b, contraction::emitMultiplyAdd(b, x, y, sum)};
}

Complex multiplyAdd(KernelBuilder &b, Complex z, Expr factor, Complex sum) {
  return {multiplyAdd(b, z.re, factor, sum.re), multiplyAdd(b, z.im, factor, sum.im)};
}

Complex multiply(KernelBuilder &b, Complex z, Complex w) {
  return {multiplyAdd(b, z.re, w.re, -(z.im * w.im)), multiplyAdd(b, z.im, w.re, z.re * w.im)};
}

std::pair<Complex, Complex> joinMirrored(Complex cosines, Complex sines) {
  return {{cosines.re - sines.im, cosines.im + sines.re},
          {cosines.re + sines.im, cosines.im - sines.re}};
}

/// `z` times a root of unity. Quarter turns are free, and eighths take half the multiplications.
static Complex rotate(KernelBuilder &b, Complex z, int64_t power, int64_t order) {
  if (8 * power % order != 0) {
    std::complex<double> root = getRootOfUnity(power, order);
    return multiply(b, z, {z.re.constant(root.real()), z.re.constant(root.imag())});
  }
  int64_t eighths = 8 * power / order;
  if (eighths % 2 != 0)
    z = Complex{z.re + z.im, z.im - z.re} * z.re.constant(getRootOfUnity(1, 8).real());
  for (; eighths >= 2; eighths -= 2)
    z = {z.im, -z.re};
  return z;
}

static Points emitOddPrime(KernelBuilder &b, ArrayRef<Complex> points) {
  int64_t size = points.size(), half = size / 2;
  Points sums, differences, result(size, points[0]);
  for (int64_t j = 1; j <= half; ++j) {
    sums.push_back(points[j] + points[size - j]);
    differences.push_back(points[j] - points[size - j]);
    result[0] = result[0] + sums.back();
  }
  for (int64_t k = 1; k <= half; ++k) {
    Complex cosines = points[0];
    std::optional<Complex> sines;
    for (int64_t j = 1; j <= half; ++j) {
      std::complex<double> root = getRootOfUnity(j * k, size);
      Expr cosine = cosines.re.constant(root.real()), sine = cosines.re.constant(root.imag());
      cosines = multiplyAdd(b, sums[j - 1], cosine, cosines);
      sines = sines ? multiplyAdd(b, differences[j - 1], sine, *sines) : differences[j - 1] * sine;
    }
    std::tie(result[k], result[size - k]) = joinMirrored(cosines, *sines);
  }
  return result;
}

Points emitButterfly(KernelBuilder &b, ArrayRef<Complex> points) {
  int64_t size = points.size();
  if (size == 2)
    return {points[0] + points[1], points[0] - points[1]};
  int64_t radix = getPrimeFactors(size, size).front(), rest = size / radix;
  if (rest == 1)
    return emitOddPrime(b, points);

  SmallVector<Points, 2> parts;
  for (int64_t first = 0; first < radix; ++first) {
    Points part;
    for (int64_t j = first; j < size; j += radix)
      part.push_back(points[j]);
    parts.push_back(emitButterfly(b, part));
  }
  Points result(points);
  for (int64_t k = 0; k < rest; ++k) {
    Points column;
    for (auto [first, part] : llvm::enumerate(parts))
      column.push_back(rotate(b, part[k], first * k, size));
    for (auto [q, point] : llvm::enumerate(emitButterfly(b, column)))
      result[k + q * rest] = point;
  }
  return result;
}

} // namespace tenon::fourier
