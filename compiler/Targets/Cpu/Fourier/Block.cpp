// Mixed-radix decimation in frequency. It works in place, which halves the cache that it needs,
// and leaves the points in digit-reversed order, which costs nothing when a point is whole vectors.
#include "Targets/Cpu/Fourier/Block.h"

#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Fourier.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tenon::fourier {

/// Butterflies up to this size are straight code. Larger primes are loops.
static constexpr int64_t kMaxUnrolledRadix = 16;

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

/// The address of constant data that all kernels share by its name.
static Value addTable(KernelBuilder &b, const std::string &name,
                      function_ref<DenseElementsAttr()> compute) {
  auto module = b.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    DenseElementsAttr contents = compute();
    auto top = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(
        top, b.getLoc(), LLVM::LLVMArrayType::get(contents.getElementType(), contents.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, name, contents);
  }
  return LLVM::AddressOfOp::create(b, global);
}

Block::Block(KernelBuilder &b, Type part, int64_t width, int64_t length, bool inverse,
             int64_t count)
    : b(b), part(part), width(width), length(length), inverse(inverse),
      radices(chooseRadices(length, b.target)),
      memory(b.scratch(count * countElements() * getElementBytes(part))) {}

Block Block::operator[](const Index &number) const {
  Block other = *this;
  other.memory = contraction::advance(b, memory, number * countElements(), part);
  return other;
}

Value Block::load(const Index &slot) const {
  return b.load(memory, slot * width + b.indices.lanes(width), part);
}

void Block::store(const Index &slot, Value value) const {
  b.store(value, memory, slot * width + b.indices.lanes(width), part);
}

Complex Block::get(const Index &position) const {
  return {{b, load(position * 2)}, {b, load(position * 2 + 1)}};
}

void Block::set(const Index &position, Complex point) const {
  store(position * 2, point.re);
  store(position * 2 + 1, point.im);
}

Value Block::addRoots(const Twine &name, int64_t count,
                      function_ref<std::complex<double>(int64_t)> root) const {
  return addTable(b, ("fourier." + name + ".f" + Twine(part.getIntOrFloatBitWidth())).str(), [&] {
    return getComplexElements(RankedTensorType::get(2 * count, part),
                              llvm::map_to_vector(llvm::seq(count), root));
  });
}

Complex Block::readRoot(Value table, const Index &position) const {
  auto read = [&](const Index &at) { return Expr(b, b.splat(b.load(table, at, part), width)); };
  return {read(position * 2), read(position * 2 + 1)};
}

Index Block::findResult(const Index &k) const {
  if (radices.size() <= 1)
    return k;
  Value table = addTable(b, "fourier.order." + std::to_string(length), [&] {
    SmallVector<int32_t> positions(length + 1);
    for (int64_t point = 0; point < length; ++point) {
      int64_t digits = point;
      for (int64_t radix : radices) {
        positions[point] = positions[point] * radix + digits % radix;
        digits /= radix;
      }
    }
    positions.back() = length;
    return b.getI32TensorAttr(positions);
  });
  return b.indices.variable({0, length}, Expr(b, b.load(table, k, b.getI32Type())).toInteger(64));
}

void Block::transform() const { emitPasses(0, length, radices); }

/// Each part is finished before the next is begun, so the later passes run in the nearest cache.
void Block::emitPasses(const Index &first, int64_t size, ArrayRef<int64_t> remaining) const {
  if (remaining.empty())
    return;
  int64_t radix = remaining.front(), stride = size / radix;
  auto getTwiddle = [&](int64_t entry) {
    return getRootOfUnity(entry / (radix - 1) * (entry % (radix - 1) + 1), size);
  };
  Value twiddles;
  if (stride > 1)
    twiddles = addRoots("twiddles." + Twine(size) + "." + Twine(radix), size - stride, getTwiddle);
  // With the real and imaginary parts exchanged, a forward transform is an inverse one.
  auto orient = [&](Complex z) { return inverse ? Complex{z.im, z.re} : z; };

  b.loop(0, stride, [&](const Index &column) {
    auto read = [&](const Index &j) { return orient(get(first + column + j * stride)); };
    auto write = [&](const Index &k, Complex z) {
      if (twiddles && k != 0)
        z = multiply(b, z, readRoot(twiddles, column * (radix - 1) + k - 1));
      set(first + column + k * stride, orient(z));
    };
    if (radix > kMaxUnrolledRadix)
      return emitLongButterfly(radix, read, write);
    Points points = llvm::map_to_vector<8>(llvm::seq(radix), read);
    for (auto [k, point] : llvm::enumerate(emitButterfly(b, points)))
      write(k, point);
  });
  if (stride > 1)
    b.loop(0, radix,
           [&](const Index &k) { emitPasses(first + k * stride, stride, remaining.drop_front()); });
}

void Block::emitLongButterfly(int64_t radix, function_ref<Complex(const Index &)> read,
                              function_ref<void(const Index &, Complex)> write) const {
  int64_t half = radix / 2;
  auto pointAt = [&](ValueRange values, size_t at) {
    return Complex{{b, values[at]}, {b, values[at + 1]}};
  };
  Block pairs(b, part, width, radix, /*inverse=*/false);
  Complex start = read(0);
  Values total = b.loop(1, half + 1, {start.re, start.im}, [&](const Index &j, ValueRange sofar) {
    Complex low = read(j), high = read(radix - j), sum = low + high;
    pairs.set(j * 2, sum);
    pairs.set(j * 2 + 1, low - high);
    sum = sum + pointAt(sofar, 0);
    return Values{sum.re, sum.im};
  });
  write(0, pointAt(total, 0));

  Value roots = addRoots("roots." + Twine(radix), radix,
                         [&](int64_t power) { return getRootOfUnity(power, radix); });
  b.loop(1, half + 1, [&](const Index &k) {
    Expr zero = start.re.constant(0);
    Values sums = {start.re, start.im, zero, zero, b.emit(k)};
    sums = b.loop(1, half + 1, sums, [&](const Index &j, ValueRange sofar) {
      Index power = b.indices.variable({0, radix - 1}, sofar.back());
      Complex root = readRoot(roots, power);
      Complex cosines = multiplyAdd(b, pairs.get(j * 2), root.re, pointAt(sofar, 0));
      Complex sines = multiplyAdd(b, pairs.get(j * 2 + 1), root.im, pointAt(sofar, 2));
      Value next = arith::MinUIOp::create(b, b.emit(power + k), b.emit(power + k - radix));
      return Values{cosines.re, cosines.im, sines.re, sines.im, next};
    });
    auto [low, high] = joinMirrored(pointAt(sums, 0), pointAt(sums, 2));
    write(k, low);
    write(radix - k, high);
  });
}

void Block::convertRealSpectrum() const {
  // The first and last frequencies are real, and together they are point 0.
  Complex ends = get(0);
  if (inverse) {
    Expr last = get(length).re;
    set(0, Complex{ends.re + last, ends.re - last} * last.constant(0.5));
  } else {
    set(0, {ends.re + ends.im, ends.re.constant(0)});
    set(length, {ends.re - ends.im, ends.re.constant(0)});
  }

  Value twiddles = addRoots("real." + Twine(length), length / 2 + 1, [&](int64_t k) {
    return getRootOfUnity(k, 2 * length) * std::complex(0.0, -0.5);
  });
  b.loop(1, length / 2 + 1, [&](const Index &k) {
    Index near = inverse ? k : findResult(k), far = inverse ? length - k : findResult(length - k);
    Complex z = get(near), w = conj(get(far)), twiddle = readRoot(twiddles, k);
    Complex sum = z + w, odd = multiply(b, z - w, inverse ? conj(twiddle) : twiddle);
    set(near, multiplyAdd(b, sum, sum.re.constant(0.5), odd));
    set(far, multiplyAdd(b, conj(sum), sum.re.constant(0.5), {-odd.re, odd.im}));
  });
}

} // namespace tenon::fourier
