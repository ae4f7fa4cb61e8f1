#include "Targets/Cpu/Fourier/Block.h"

#include "Dialect/Tenon/Fourier.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tenon::contraction;

namespace tenon::fourier {

Block::Block(KernelBuilder &b, Lanes lanes, int64_t length, bool inverse, int64_t count)
    : b(b), lanes(lanes), length(length), inverse(inverse), plan(b.target, lanes, length),
      memory(b.scratch(count * countElements() * getBytes(lanes.part))) {}

Block Block::operator[](const Index &number) const {
  Block other = *this;
  other.memory = advance(b, memory, number * countElements(), lanes.part);
  return other;
}

Value Block::load(const Index &slot) const {
  return b.load(memory, slot * lanes.width + b.indices.lanes(lanes.width), lanes.part);
}

void Block::store(const Index &slot, Value value) const {
  b.store(value, memory, slot * lanes.width + b.indices.lanes(lanes.width), lanes.part);
}

Value Block::getImaginaryParts() const { return advance(b, memory, lanes.width, lanes.part); }

Complex Block::get(const Index &position) const {
  return lanes.load(b, memory, getImaginaryParts(), position);
}

void Block::set(const Index &position, Complex point) const {
  lanes.store(b, memory, getImaginaryParts(), position, point);
}

Value Block::getOrderTable() const {
  return addTable(b, "order." + Twine(length), [&] {
    SmallVector<int32_t> positions = plan.getOrder();
    positions.push_back(length);
    return b.getI32TensorAttr(positions);
  });
}

static Index lookUp(KernelBuilder &b, Value order, const Index &k) {
  return b.indices.variable({0, kMaxPoints},
                            Expr(b, b.load(order, k, b.getI32Type())).toInteger(64));
}

Index Block::findResult(const Index &k) const {
  return plan.keepsOrder() ? k : lookUp(b, getOrderTable(), k);
}

void Block::transform() const {
  Value re = memory, im = getImaginaryParts();
  plan.emit(b, inverse ? im : re, inverse ? re : im);
}

static Value getLine(KernelBuilder &b, Value lines, int64_t lane) {
  return LLVM::LoadOp::create(b, lines.getType(), advance(b, lines, lane, b.getI64Type()));
}

/// Runs `body` on squares of numbers that cover a line of `count`, in a shared function that gets
/// `arguments`. It is given each square's first point and side. The last may overlap another.
static void
forSquares(KernelBuilder &caller, const Twine &name, Lanes lanes, int64_t count, int64_t perPoint,
           Values arguments,
           function_ref<void(KernelBuilder &, ValueRange, const Index &, int64_t)> body) {
  int64_t side = std::min(count, std::max(lanes.width, perPoint)), step = side / perPoint;
  arguments.push_back(caller.emit(count / perPoint - step));
  callShared(caller, name + "." + Twine(perPoint) + "." + Twine(side) + "." + lanes.getName(),
             arguments, [&](KernelBuilder &b, ValueRange values) {
               Index last =
                   side < lanes.width ? 0 : b.indices.variable({0, kMaxPoints}, values.back());
               b.loop(0, ceilDiv(last, step) + 1, [&](const Index &square) {
                 body(b, values, min(square * step, last), side);
               });
             });
}

// Transposing lines of interleaved parts also splits the parts, and pairs real neighbours.
void Block::readLines(Value lines, int64_t count, bool isInterleaved) const {
  int64_t perPoint = isInterleaved ? 2 : 1, width = lanes.width;
  auto read = [&](KernelBuilder &inner, ValueRange values, const Index &first, int64_t side) {
    Values square;
    for (int64_t lane = 0; lane < std::max(width, side); ++lane) {
      // Without vectors, a square is the parts of one point.
      Index offset = first * perPoint + (width == 1 ? lane : inner.indices.lanes(side));
      Value numbers = inner.load(getLine(inner, values[0], lane % width), offset, lanes.part);
      square.push_back(padWithZeros(inner, numbers, width));
    }
    if (width > 1)
      transpose(inner, square);
    Value re = values[1], im = advance(inner, re, width, lanes.part);
    for (int64_t row = 0; row < side; row += perPoint) {
      Value imaginary = isInterleaved ? square[row + 1] : emitZero(inner, lanes.part, width);
      lanes.store(inner, re, im, first + row / perPoint,
                  {{inner, square[row]}, {inner, imaginary}});
    }
  };
  forSquares(b, "read", lanes, count, perPoint, {lines, memory}, read);
}

void Block::writeLines(Value lines, int64_t count, bool isInterleaved, double scale) const {
  int64_t perPoint = isInterleaved ? 2 : 1, width = lanes.width;
  auto write = [&](KernelBuilder &inner, ValueRange values, const Index &first, int64_t side) {
    Value re = values[1], im = advance(inner, re, width, lanes.part);
    Expr factor(inner, inner.splat(values[3], width));
    Values square(std::max(width, side), emitZero(inner, lanes.part, width));
    for (int64_t row = 0; row < side; row += perPoint) {
      Index position = lookUp(inner, values[2], first + row / perPoint);
      Complex z = lanes.load(inner, re, im, position) * factor;
      square[row] = z.re;
      if (isInterleaved)
        square[row + 1] = z.im;
    }
    if (width > 1)
      transpose(inner, square);
    for (auto [lane, numbers] : llvm::enumerate(square)) {
      Index offset = first * perPoint + (width == 1 ? int64_t(lane) : inner.indices.lanes(side));
      inner.store(side < width ? inner.pickLanes(numbers, llvm::to_vector(llvm::seq(side)))
                               : numbers,
                  getLine(inner, values[0], lane % width), offset, lanes.part);
    }
  };
  Value factor = arith::ConstantOp::create(b, b.getFloatAttr(lanes.part, scale));
  forSquares(b, "write", lanes, count, perPoint, {lines, memory, getOrderTable(), factor}, write);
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

  Value twiddles = lanes.addFactors(b, "real." + Twine(length), length / 2 + 1, [&](int64_t k) {
    return getRootOfUnity(k, 2 * length, lanes.part) * std::complex(0.0, -0.5);
  });
  b.loop(1, length / 2 + 1, [&](const Index &k) {
    Index near = inverse ? k : findResult(k), far = inverse ? length - k : findResult(length - k);
    Complex z = get(near), w = conj(get(far)), twiddle = lanes.readFactor(b, twiddles, k);
    Complex sum = z + w, odd = multiply(b, z - w, inverse ? conj(twiddle) : twiddle);
    set(near, multiplyAdd(b, sum, sum.re.constant(0.5), odd));
    set(far, multiplyAdd(b, conj(sum), sum.re.constant(0.5), {-odd.re, odd.im}));
  });
}

} // namespace tenon::fourier
