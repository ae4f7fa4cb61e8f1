// A polynomial product is computed from its values at a few points: 0, 1, -1 and infinity for two
// outputs, and 0, p, -p, q, -q and infinity for four. The functions here act along one dimension.
#include "Targets/Cpu/Contraction/WinogradTransforms.h"

#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tenon::contraction {

static Value sum(KernelBuilder &b, ArrayRef<std::pair<double, Value>> terms) {
  Value total;
  for (auto [factor, value] : terms) {
    if (factor == 1) {
      total = total ? emitAdd(b, total, value) : value;
    } else if (factor == -1 && total) {
      total = arith::SubFOp::create(b, total, value);
    } else {
      Value scalar = arith::ConstantOp::create(b, b.getF32FloatAttr(factor));
      total = total ? emitMultiplyAdd(b, scalar, value, total)
                    : arith::MulFOp::create(b, b.splat(scalar, getWidth(value)), value);
    }
  }
  return total;
}

/// Evaluates the filter at 0, at each of `points` with either sign, and at infinity.
static Values evaluateFilter(KernelBuilder &b, ArrayRef<Value> g, ArrayRef<double> points) {
  Values u = {g[0]};
  for (double x : points) {
    Value even = sum(b, {{1, g[0]}, {x * x, g[2]}});
    u.append({sum(b, {{1, even}, {x, g[1]}}), sum(b, {{1, even}, {-x, g[1]}})});
  }
  u.push_back(g[2]);
  return u;
}

static Values filterOfTwo(KernelBuilder &b, ArrayRef<Value> g) { return evaluateFilter(b, g, 1); }

static Values inputOfTwo(KernelBuilder &b, ArrayRef<Value> d) {
  return {sum(b, {{1, d[0]}, {-1, d[2]}}), sum(b, {{1, d[1]}, {1, d[2]}}),
          sum(b, {{1, d[2]}, {-1, d[1]}}), sum(b, {{1, d[3]}, {-1, d[1]}})};
}

/// The first output needs nothing of `d[3]`, nor the second of `d[0]`. Halving comes last, where it
/// cannot round a subnormal operand.
static Values outputOfTwo(KernelBuilder &b, ArrayRef<Value> m) {
  return {sum(b, {{1, m[0]}, {0.5, sum(b, {{1, m[1]}, {1, m[2]}})}}),
          sum(b, {{1, m[3]}, {0.5, sum(b, {{1, m[1]}, {-1, m[2]}})}})};
}

/// These round several times less than the usual 1 and 2, and their powers are exact.
constexpr double p = 0.625, q = 1.5;

static Values filterOfFour(KernelBuilder &b, ArrayRef<Value> g) {
  return evaluateFilter(b, g, {p, q});
}

/// The coefficients are those of the points' Lagrange polynomials.
static Values inputOfFour(KernelBuilder &b, ArrayRef<Value> d) {
  constexpr double both = p * p * q * q, either = p * p + q * q;
  Values v = {sum(b, {{1, d[0]}, {-either / both, d[2]}, {1 / both, d[4]}})};
  for (auto [x, other] : {std::pair{p, q}, {q, p}}) {
    double scale = 1 / (2 * x * x * (x * x - other * other));
    Value even = sum(b, {{scale, sum(b, {{1, d[4]}, {-other * other, d[2]}})}});
    Value odd = sum(b, {{1, d[3]}, {-other * other, d[1]}});
    v.append({sum(b, {{1, even}, {scale * x, odd}}), sum(b, {{1, even}, {-scale * x, odd}})});
  }
  v.push_back(sum(b, {{1, d[5]}, {-either, d[3]}, {both, d[1]}}));
  return v;
}

static Values outputOfFour(KernelBuilder &b, ArrayRef<Value> m) {
  Value evenP = emitAdd(b, m[1], m[2]), oddP = arith::SubFOp::create(b, m[1], m[2]);
  Value evenQ = emitAdd(b, m[3], m[4]), oddQ = arith::SubFOp::create(b, m[3], m[4]);
  return {emitAdd(b, emitAdd(b, evenP, evenQ), m[0]), sum(b, {{p, oddP}, {q, oddQ}}),
          sum(b, {{p * p, evenP}, {q * q, evenQ}}),
          sum(b, {{1, m[5]}, {p * p * p, oddP}, {q * q * q, oddQ}})};
}

/// Applies `transform` along both dimensions of a square with sides of `length`.
static void apply(KernelBuilder &b, Values (*transform)(KernelBuilder &, ArrayRef<Value>),
                  int64_t length, Transforms::Reader read, Transforms::Writer write) {
  auto line = [&](function_ref<Value(int64_t)> element) {
    return transform(b, llvm::map_to_vector(llvm::seq(length), element));
  };
  SmallVector<Values> columns;
  for (int64_t x = 0; x < length; ++x)
    columns.push_back(line([&](int64_t y) { return read(y, x); }));
  for (int64_t y : llvm::seq<int64_t>(columns.front().size()))
    for (auto [x, value] : llvm::enumerate(line([&](int64_t x) { return columns[x][y]; })))
      write(y, x, value);
}

void Transforms::filter(Reader taps, Writer write) const {
  apply(b, side == 2 ? filterOfTwo : filterOfFour, kTaps, taps, write);
}

void Transforms::input(Reader patch, Writer write) const {
  apply(b, side == 2 ? inputOfTwo : inputOfFour, side + kTaps - 1, patch, write);
}

void Transforms::output(Reader patch, Writer write) const {
  apply(b, side == 2 ? outputOfTwo : outputOfFour, side + kTaps - 1, patch, write);
}

} // namespace tenon::contraction
