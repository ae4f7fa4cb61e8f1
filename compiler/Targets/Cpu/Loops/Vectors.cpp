#include "Targets/Cpu/Loops/Vectors.h"

#include "Codegen/Kernel/Memory.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tenon::contraction {

Span::Span(const Index &extent, int64_t size, const Index &number) : Span(extent) {
  std::optional<int64_t> known = extent.getConstant();
  if (known && *known <= size)
    return;
  this->size = size;
  begin = number * size;
  count = known && *known % size == 0 ? Index(size) : min(size, extent - begin);
}

Span::Span(const Index &extent, const Index &units, int64_t unit, const Index &number)
    : Span(extent, units.getConstant().value_or(1) * unit, number) {
  if (units.getConstant())
    return;
  size = unit;
  begin = number * units * unit;
  count = min(units * unit, extent - begin);
}

std::optional<int64_t> Span::getRemainder(int64_t divisor) const {
  if (std::optional<int64_t> known = count.getConstant())
    return *known % divisor;
  if (size % divisor != 0)
    return std::nullopt;
  return mod(extent, divisor).getConstant();
}

Values forChunks(KernelBuilder &b, const Span &span, int64_t size, ValueRange initial,
                 function_ref<Values(const Index &, int64_t, ValueRange)> body) {
  Index whole = floorDiv(span.count, size);
  Values values = b.loop(0, whole, initial, [&](const Index &chunk, ValueRange carried) {
    return body(chunk * size, size, carried);
  });
  int64_t rest = span.getRemainder(size).value_or(1);
  if (rest == 0)
    return values;
  Index covered = whole * size;
  return b.loop(0, floorDiv(span.count - covered, rest), values,
                [&](const Index &chunk, ValueRange carried) {
                  return body(rest == 1 ? covered + chunk : covered, rest, carried);
                });
}

void forChunks(KernelBuilder &b, const Span &span, int64_t size,
               function_ref<void(const Index &, int64_t)> body) {
  forChunks(b, span, size, {}, [&](const Index &start, int64_t length, ValueRange) {
    body(start, length);
    return Values();
  });
}

void forVectors(KernelBuilder &b, const Span &span, int64_t width,
                function_ref<void(const Index &, int64_t)> body) {
  if (span.getRemainder(width))
    return forChunks(b, span, width, body);
  constexpr int64_t kNarrowing = 4;
  Index covered;
  for (int64_t lanes = width; lanes != 0; lanes = lanes == 2 ? 1 : lanes / kNarrowing) {
    Index trips = floorDiv(span.count - covered, lanes);
    b.loop(0, trips, [&](const Index &trip) { body(covered + trip * lanes, lanes); });
    covered = floorDiv(span.count, lanes) * lanes;
  }
}

void forTasks(KernelBuilder &b, const Index &count, bool parallel,
              function_ref<void(const Index &)> body) {
  if (parallel && count == 1)
    b.decline(kOnePiece);
  if (parallel && count != 1)
    b.tasks(count, body);
  else
    b.loop(0, count, body);
}

Index countItemsPerTask(KernelBuilder &b, const Index &count, double cycles) {
  auto least = static_cast<int64_t>(std::ceil(kTaskCycles / std::max(cycles, 1.0)));
  return b.assume(max(ceilDiv(count, int64_t(kMaxTasks)), least), {.min = least});
}

void forItems(KernelBuilder &b, const Index &count, double cycles,
              function_ref<void(const Index &)> body) {
  double total = estimate(count) * cycles;
  if (count.getConstant() && total < kParallelCycles)
    return b.loop(0, count, body);
  double taskCycles = std::max(kTaskCycles, total / kMaxTasks);
  Index size = count.getConstant() ? int64_t(std::ceil(taskCycles / std::max(cycles, 1.0)))
                                   : countItemsPerTask(b, count, cycles);
  forTasks(b, ceilDiv(count, size), true, [&](const Index &task) {
    Span items(count, size, 1, task);
    b.loop(0, items.count, [&](const Index &item) { body(items.begin + item); });
  });
}

int64_t getBytes(Type element) { return getStorageType(element).getIntOrFloatBitWidth() / 8; }

Value emitZero(KernelBuilder &b, Type element, int64_t width) {
  Type type = getScalarType(element);
  return arith::ConstantOp::create(b,
                                   b.getZeroAttr(width == 1 ? type : VectorType::get(width, type)));
}

static bool isFloat(Value value) { return isa<FloatType>(getElementTypeOrSelf(value)); }

Value emitAdd(KernelBuilder &b, Value x, Value y) {
  if (isFloat(x))
    return arith::AddFOp::create(b, x, y);
  return arith::AddIOp::create(b, x, y);
}

Value emitMultiplyAdd(KernelBuilder &b, Value x, Value y, Value sum) {
  x = b.splat(x, getWidth(sum));
  y = b.splat(y, getWidth(sum));
  if (!isFloat(sum))
    return emitAdd(b, arith::MulIOp::create(b, x, y), sum);
  if (!b.target.hasFma)
    return emitAdd(b, arith::MulFOp::create(b, x, y), sum);
  return math::FmaOp::create(b, x, y, sum);
}

/// Lane i of the result is lane `source(i)` of `x` followed by `y`.
static Value shuffle(KernelBuilder &b, Value x, Value y, int64_t width,
                     function_ref<int64_t(int64_t)> source) {
  if (width == 1)
    return vector::ExtractOp::create(b, x, source(0));
  return vector::ShuffleOp::create(b, x, y, llvm::map_to_vector(llvm::seq(width), source));
}

Value padWithZeros(KernelBuilder &b, Value value, int64_t width) {
  int64_t given = getWidth(value);
  if (given == width)
    return value;
  Type element = getElementTypeOrSelf(value);
  if (given == 1)
    return vector::InsertOp::create(b, value, emitZero(b, element, width), 0);
  return shuffle(b, value, emitZero(b, element, given), width,
                 [&](int64_t lane) { return std::min(lane, given); });
}

/// Trades the odd groups of `group` lanes in `x` for the even ones in `y`.
static std::pair<Value, Value> exchange(KernelBuilder &b, Value x, Value y, int64_t group) {
  int64_t width = getWidth(x);
  auto even = [&](int64_t lane) { return lane & group ? width + lane - group : lane; };
  auto odd = [&](int64_t lane) { return even(lane) + group; };
  return {shuffle(b, x, y, width, even), shuffle(b, x, y, width, odd)};
}

void transpose(KernelBuilder &b, MutableArrayRef<Value> rows) {
  int64_t side = rows.size();
  for (int64_t group = side / 2; group >= 1; group /= 2)
    for (int64_t row = 0; row < side; ++row)
      if (!(row & group))
        std::tie(rows[row], rows[row + group]) = exchange(b, rows[row], rows[row + group], group);
}

Value sumLanes(KernelBuilder &b, ArrayRef<Value> vectors) {
  Values level(vectors);
  int64_t group = 1;
  for (; level.size() > 1; group *= 2) {
    Values next;
    for (size_t i = 0; i < level.size(); i += 2) {
      auto [even, odd] = exchange(b, level[i], level[std::min(i + 1, level.size() - 1)], group);
      next.push_back(emitAdd(b, even, odd));
    }
    level = next;
  }
  auto slice = [&](Value value, int64_t first, int64_t width) {
    if (width == getWidth(value))
      return value;
    return shuffle(b, value, value, width, [&](int64_t lane) { return first + lane; });
  };
  Value sum = level.front();
  for (int64_t half = getWidth(sum) / 2; half >= group; half /= 2)
    sum = emitAdd(b, slice(sum, 0, half), slice(sum, half, half));
  return slice(sum, 0, vectors.size());
}

Value advance(KernelBuilder &b, Value pointer, const Index &offset, Type element) {
  return LLVM::GEPOp::create(b, pointer.getType(), getStorageType(element), pointer,
                             ValueRange(b.emit(offset)));
}

void prefetch(KernelBuilder &b, Value pointer, const Index &offset, Type element) {
  constexpr uint32_t kRead = 0, kSecondLevel = 2, kData = 1;
  LLVM::Prefetch::create(b, advance(b, pointer, offset, element), kRead, kSecondLevel, kData);
}

void prefetchRun(KernelBuilder &b, Value pointer, const Index &offset, int64_t count,
                 Type element) {
  Value first = advance(b, pointer, offset, element);
  // The run need not begin where a line does.
  for (int64_t distance = 0; distance < count - 1; distance += kCacheLine / getBytes(element))
    prefetch(b, first, distance, element);
  prefetch(b, first, count - 1, element);
}

int64_t spreadPitch(int64_t count, Type element) {
  int64_t line = kCacheLine / getBytes(element);
  return (llvm::divideCeilSigned(count, line) | 1) * line;
}

} // namespace tenon::contraction
