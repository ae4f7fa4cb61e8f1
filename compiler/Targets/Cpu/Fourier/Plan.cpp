// Mixed-radix decimation in frequency. It works in place, which halves the cache that it needs,
// and leaves the points in digit-reversed order, which costs nothing when a point is whole vectors.
#include "Targets/Cpu/Fourier/Plan.h"

#include "Dialect/Tenon/Fourier.h"
#include "Targets/Cpu/Loops/Vectors.h"

using namespace mlir;
using tenon::contraction::advance;

namespace tenon::fourier {

/// Butterflies up to this size are straight code. Larger primes are loops, and beyond the second
/// size convolutions.
static constexpr int64_t kMaxUnrolledRadix = 16, kMaxDirectRadix = 127;

/// Groups the prime factors of `length` into the fewest passes whose points about fit the
/// registers. The largest radix comes last, where there are no twiddle factors.
static SmallVector<int64_t> chooseRadices(int64_t length, const Processor &target) {
  int64_t limit = target.vectorRegisters > 16 ? kMaxUnrolledRadix : 10;
  SmallVector<int64_t> primes = getPrimeFactors(length, length);
  for (size_t passes = 1; passes < primes.size(); ++passes) {
    SmallVector<int64_t> radices(passes, 1);
    bool fits = true;
    for (int64_t prime : llvm::reverse(primes)) {
      int64_t &smallest = *llvm::min_element(radices);
      fits &= smallest == 1 || smallest * prime <= limit;
      smallest *= prime;
    }
    llvm::sort(radices);
    if (fits)
      return radices;
  }
  return primes;
}

Plan::Plan(const Processor &target, Lanes lanes, int64_t length)
    : lanes(lanes), length(length), radices(chooseRadices(length, target)) {}

SmallVector<int32_t> Plan::getOrder() const {
  SmallVector<int32_t> positions(length);
  for (int64_t point = 0; point < length; ++point) {
    int64_t digits = point;
    for (int64_t radix : radices) {
      positions[point] = positions[point] * radix + digits % radix;
      digits /= radix;
    }
  }
  return positions;
}

double Plan::estimateCyclesPerPoint() const {
  double cycles = 0;
  for (int64_t radix : radices)
    cycles +=
        radix <= kMaxUnrolledRadix ? std::log2(radix) : std::min(radix, kMaxDirectRadix) / 2.0;
  return cycles;
}

void Plan::emit(KernelBuilder &b, Value re, Value im) const {
  if (radices.empty())
    return;
  int64_t largest = radices.back();
  int64_t points = largest > kMaxDirectRadix ? getChirpLength(largest) : largest;
  Value scratch = b.scratch(2 * points * lanes.width * contraction::getBytes(lanes.part));
  emitPasses(b, re, im, scratch, radices, Reordered::Results);
}

/// Each part is finished before the next is begun, so the later passes run in the nearest cache.
/// The same passes in the opposite order, with the twiddle factors first, undo the reordering.
void Plan::emitPasses(KernelBuilder &b, Value re, Value im, Value scratch,
                      ArrayRef<int64_t> remaining, Reordered reordered) const {
  int64_t radix = remaining.front(), stride = llvm::product_of(remaining.drop_front());
  if (reordered == Reordered::Results)
    emitPass(b, re, im, scratch, radix, stride, 1, reordered);
  if (remaining.size() == 2)
    emitPass(b, re, im, scratch, stride, 1, radix, reordered);
  else if (remaining.size() > 2)
    b.loop(0, radix, [&](const Index &k) {
      Index offset = k * (2 * stride * lanes.width);
      Value partRe = advance(b, re, offset, lanes.part),
            partIm = advance(b, im, offset, lanes.part);
      emitPasses(b, partRe, partIm, scratch, remaining.drop_front(), reordered);
    });
  if (reordered == Reordered::Input)
    emitPass(b, re, im, scratch, radix, stride, 1, reordered);
}

/// A pass has `stride` interleaved butterflies. The last has one in each of several `groups`.
void Plan::emitPass(KernelBuilder &caller, Value re, Value im, Value scratch, int64_t radix,
                    int64_t stride, int64_t groups, Reordered reordered) const {
  bool twiddlesFirst = stride > 1 && reordered == Reordered::Input;
  auto body = [&](KernelBuilder &b, ValueRange arguments) {
    auto getTwiddle = [&](int64_t entry) {
      return getRootOfUnity(entry / (radix - 1) * (entry % (radix - 1) + 1), radix * stride,
                            lanes.part);
    };
    Value twiddles;
    if (stride > 1)
      twiddles = lanes.addFactors(b, "twiddles." + Twine(radix) + "." + Twine(stride),
                                  (radix - 1) * stride, getTwiddle);
    Index count = stride > 1 ? Index(stride) : b.indices.variable({1, kMaxPoints}, arguments[3]);
    b.loop(0, count, [&](const Index &number) {
      Index first = number * (stride > 1 ? 1 : radix);
      auto twiddle = [&](const Index &k, Complex z) {
        if (!twiddles || k == 0)
          return z;
        return multiply(b, z, lanes.readFactor(b, twiddles, number * (radix - 1) + k - 1));
      };
      auto read = [&](const Index &j) {
        Complex z = lanes.load(b, arguments[0], arguments[1], first + j * stride);
        return twiddlesFirst ? twiddle(j, z) : z;
      };
      auto write = [&](const Index &k, Complex z) {
        lanes.store(b, arguments[0], arguments[1], first + k * stride,
                    twiddlesFirst ? z : twiddle(k, z));
      };
      if (radix > kMaxDirectRadix)
        return emitChirpButterfly(b, radix, arguments[2], read, write);
      if (radix > kMaxUnrolledRadix)
        return emitLongButterfly(b, radix, arguments[2], read, write);
      Points points = llvm::map_to_vector<8>(llvm::seq(radix), read);
      for (auto [k, point] : llvm::enumerate(emitButterfly(b, points)))
        write(k, point);
    });
  };
  callShared(caller,
             (twiddlesFirst ? "join." : "split.") + Twine(radix) + "." + Twine(stride) + "." +
                 lanes.getName(),
             {re, im, scratch, caller.emit(groups)}, body);
}

void Plan::emitLongButterfly(KernelBuilder &b, int64_t radix, Value scratch, Read read,
                             Write write) const {
  int64_t half = radix / 2;
  auto pointAt = [&](ValueRange values, size_t at) {
    return Complex{{b, values[at]}, {b, values[at + 1]}};
  };
  Value scratchIm = advance(b, scratch, lanes.width, lanes.part);
  Complex start = read(0);
  Values total = b.loop(1, half + 1, {start.re, start.im}, [&](const Index &j, ValueRange sofar) {
    Complex low = read(j), high = read(radix - j), sum = low + high;
    lanes.store(b, scratch, scratchIm, j * 2 - 1, sum);
    lanes.store(b, scratch, scratchIm, j * 2, low - high);
    sum = sum + pointAt(sofar, 0);
    return Values{sum.re, sum.im};
  });
  write(0, pointAt(total, 0));

  // Two frequencies at a time share their loads, and hide the latency of their sums. The roots lie
  // in the order in which they are read.
  constexpr int64_t kTogether = 2;
  int64_t steps = llvm::divideCeil(half, kTogether);
  Value roots =
      lanes.addFactors(b, "roots." + Twine(radix), steps * half * kTogether, [&](int64_t at) {
        int64_t k = std::min(at / (half * kTogether) * kTogether + at % kTogether + 1, half);
        return getRootOfUnity(k * (at / kTogether % half + 1), radix, lanes.part);
      });
  b.loop(0, steps, [&](const Index &step) {
    Expr zero = start.re.constant(0);
    Values sums;
    for (int64_t i = 0; i < kTogether; ++i)
      sums.append({start.re, start.im, zero, zero});
    sums = b.loop(0, half, sums, [&](const Index &j, ValueRange sofar) {
      Complex sum = lanes.load(b, scratch, scratchIm, j * 2 + 1);
      Complex difference = lanes.load(b, scratch, scratchIm, j * 2 + 2);
      Values next;
      for (int64_t i = 0; i < kTogether; ++i) {
        Complex root = lanes.readFactor(b, roots, (step * half + j) * kTogether + i);
        Complex cosines = multiplyAdd(b, sum, root.re, pointAt(sofar, 4 * i));
        Complex sines = multiplyAdd(b, difference, root.im, pointAt(sofar, 4 * i + 2));
        next.append({cosines.re, cosines.im, sines.re, sines.im});
      }
      return next;
    });
    for (int64_t i = 0; i < kTogether; ++i) {
      Index k = min(step * kTogether + i + 1, half);
      auto [low, high] = joinMirrored(pointAt(sums, 4 * i), pointAt(sums, 4 * i + 2));
      write(k, low);
      write(radix - k, high);
    }
  });
}

/// Bluestein's convolution. Its spectra stay in digit-reversed order.
void Plan::emitChirpButterfly(KernelBuilder &b, int64_t radix, Value scratch, Read read,
                              Write write) const {
  Plan padded(b.target, lanes, getChirpLength(radix));
  Value chirp = lanes.addFactors(b, "chirp." + Twine(radix), radix, [&](int64_t j) {
    return getRootOfUnity(j * j, 2 * radix, lanes.part);
  });
  std::vector<std::complex<double>> spectrum = getChirpFilter(radix), reordered(padded.length);
  for (auto [position, value] : llvm::zip_equal(padded.getOrder(), spectrum))
    reordered[position] = value / double(padded.length);
  Value filter = lanes.addFactors(b, "filter." + Twine(radix), padded.length,
                                  [&](int64_t position) { return reordered[position]; });

  Value re = scratch, im = advance(b, scratch, lanes.width, lanes.part);
  b.loop(0, radix, [&](const Index &j) {
    Complex z = read(j);
    lanes.store(b, re, im, j, multiply(b, z, lanes.readFactor(b, chirp, j)));
  });
  b.loop(radix, padded.length, [&](const Index &j) {
    Expr zero(b, contraction::emitZero(b, lanes.part, lanes.width));
    lanes.store(b, re, im, j, {zero, zero});
  });
  padded.emitPasses(b, re, im, scratch, padded.radices, Reordered::Results);
  b.loop(0, padded.length, [&](const Index &k) {
    Complex z = lanes.load(b, re, im, k);
    lanes.store(b, re, im, k, multiply(b, z, lanes.readFactor(b, filter, k)));
  });
  padded.emitPasses(b, im, re, scratch, padded.radices, Reordered::Input);
  b.loop(0, radix, [&](const Index &k) {
    Complex z = lanes.load(b, re, im, k);
    write(k, multiply(b, z, lanes.readFactor(b, chirp, k)));
  });
}

} // namespace tenon::fourier
