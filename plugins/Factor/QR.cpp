// Householder QR. Q is H(0) H(1) ..., where H(k) = I - tau(k) v v^H, and v is zero above row k,
// one at row k, and stored below the diagonal in column k.
#include "Factor/Algorithms.h"

#include "tenon/Dialect/StableHLO.h"

using namespace mlir;

namespace tenon::factor {

static Tensor getLargerPart(Tensor x) {
  return x.isComplex() ? max(abs(x.real()), abs(x.imag())) : abs(x);
}

static Tensor getSquaredMagnitude(Tensor x) {
  return x.isComplex() ? x.real() * x.real() + x.imag() * x.imag() : x * x;
}

static Tensor bitcast(Tensor x, Type element) {
  return x.create<stablehlo::BitcastConvertOp>(x.type().clone(element), Value(x));
}

static Tensor getBits(Tensor x) {
  return bitcast(x, x.builder().getIntegerType(x.element().getIntOrFloatBitWidth()));
}

/// A power of two near `x` whose reciprocal is finite. Scaling by it rounds nothing.
static Tensor getPowerOfTwo(Tensor x) {
  double least =
      x.element().isF32() ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  Tensor exponentMask = getBits(x.scalar(HUGE_VAL));
  return bitcast(getBits(min(max(x, least), 1 / least)) & exponentMask, x.element());
}

namespace {
struct Reflection {
  Tensor beta, tau;
};
} // namespace

/// Finds the H whose adjoint takes (alpha, x) to (beta, 0) with beta real, and overwrites `x` with
/// the tail of v. Each piece of `x` is an element or a vector.
static Reflection reflect(Tensor alpha, MutableArrayRef<Tensor> x) {
  Tensor tail = alpha.real().zeros();
  for (Tensor piece : x)
    tail = max(tail, largest(getLargerPart(piece), alpha.rank()));
  Tensor isIdentity = (tail == 0) & (alpha.imag() == 0);

  // In these units, squares neither overflow nor all vanish.
  Tensor unit = getPowerOfTwo(max(tail, getLargerPart(alpha))), scale = 1 / unit;
  Tensor head = alpha * scale, squares = getSquaredMagnitude(head);
  for (Tensor piece : x)
    squares = squares + sum(getSquaredMagnitude(piece * scale), alpha.rank());
  Tensor norm = sqrt(squares), beta = select(getBits(alpha.real()) < 0, norm, -norm);

  Tensor gap = head - beta.convert(alpha.element()), inverse = select(isIdentity, 1, 1 / gap);
  for (Tensor &piece : x)
    piece = piece * scale * inverse;
  return {select(isIdentity, alpha, (beta * unit).convert(alpha.element())),
          select(isIdentity, 0, -gap / beta)};
}

/// Applies I - tau v v^H to (head, tail), where v is (1, `v`).
static void applySmall(Tensor tau, ArrayRef<Tensor> v, Tensor &head, MutableArrayRef<Tensor> tail) {
  Tensor weight = head, isIdentity = tau == 0;
  for (auto [vi, x] : llvm::zip_equal(v, tail))
    weight = weight + vi.conj() * x;
  weight = tau * weight;
  head = select(isIdentity, head, head - weight);
  for (auto [vi, x] : llvm::zip_equal(v, tail))
    x = select(isIdentity, x, x - vi * weight);
}

static Factors factorSmall(Tensor matrix) {
  int64_t steps = std::min(matrix.rows(), matrix.columns());
  // A row of the transpose is a column.
  Elements a(matrix.transpose()), taus(matrix.filled(0, 1, steps));
  for (int64_t k : llvm::seq(steps)) {
    MutableArrayRef<Tensor> v = a.row(k).drop_front(k + 1);
    auto [beta, tau] = reflect(a(k, k), v);
    a(k, k) = beta;
    taus(0, k) = tau;
    for (int64_t j : llvm::seq(k + 1, matrix.columns()))
      applySmall(tau.conj(), v, a(j, k), a.row(j).drop_front(k + 1));
  }
  return {a.assemble().transpose(), taus.assemble()};
}

static Tensor multiplySmall(const Factors &qr, Tensor c, bool adjoint) {
  Elements v(qr.packed.transpose());
  Tensors rows = llvm::map_to_vector<4>(llvm::seq(c.rows()), [&](int64_t i) { return c.row(i); });
  int64_t steps = qr.steps.columns();
  for (int64_t step : llvm::seq(steps)) {
    int64_t k = adjoint ? step : steps - 1 - step;
    Tensor tau = qr.steps.at(0, k);
    applySmall(adjoint ? tau.conj() : tau, v.row(k).drop_front(k + 1), rows[k],
               MutableArrayRef<Tensor>(rows).drop_front(k + 1));
  }
  return concatenate(rows, c.rank() - 2);
}

namespace {
/// The product of a panel's reflections, or its adjoint.
///
/// Applied in turn they subtract V y from c, where y(i) is tau(i) v(i)^H times what the earlier
/// ones left. That is a unit triangular system for y, with coefficients tau(i) v(i)^H v(j).
class BlockReflection {
public:
  BlockReflection(const Factors &panel, Tensor top, bool adjoint) : adjoint(adjoint) {
    Tensor depth = panel.packed.rowIndex() - panel.packed.columnIndex();
    v = select((depth < top) | (panel.steps == 0), 0, select(depth == top, 1, panel.packed));
    taus = adjoint ? panel.steps.adjoint() : panel.steps.transpose();
    coefficients = taus * product(v.adjoint(), v);
  }

  Tensor operator()(Tensor c) const {
    Triangle system{{coefficients}, /*lower=*/adjoint, /*unit=*/true};
    return c - product(v, solve(system, taus * product(v.adjoint(), c)));
  }

  /// Applies it to the columns from `left` on, which are whole panels.
  Tensor operator()(Tensor c, Tensor left) const {
    return loop(left, c.columns(), v.columns(), c, [&](Tensor j, Tensor c) {
      return c.with((*this)(c.column(j, v.columns())), 0, j);
    });
  }

private:
  Tensor v, taus, coefficients;
  bool adjoint;
};
} // namespace

/// Factors a narrow panel whose diagonal starts at row `top`. It is held transposed, so that
/// vectors run down its columns.
static Factors factorByColumns(Tensor panel, Tensor top) {
  Tensors start = {panel.transpose(), panel.filled(0, 1, panel.columns())};
  Tensors end = loop(0, panel.columns(), 1, start, [&](Tensor k, Tensors now) -> Tensors {
    Tensor a = now[0], row = top + k, column = a.row(k), position = column.columnIndex();
    Tensor v = select(position > row, column, 0);
    auto [beta, tau] = reflect(a.at(k, row), v);
    v = select(position == row, 1, v);

    Tensor i = a.columnIndex(), j = a.rowIndex();
    Tensor weights = select(tau == 0, 0, tau.conj() * sum(select(i < row, 0, v.conj() * a), 1));
    a = select((i >= row) & (j >= k), select(j == k, v, a - weights * v), a);
    return {a.with(beta, k, row), now[1].with(tau, 0, k)};
  });
  return {end[0].transpose(), end[1]};
}

/// Factors the first `steps` columns of a matrix whose diagonal starts at row `top`.
static Factors factorByPanels(Tensor matrix, Tensor top, int64_t steps, Levels levels) {
  if (levels.empty())
    return factorByColumns(matrix, top);
  int64_t size = levels.front();
  Tensors start = {matrix, matrix.filled(0, 1, steps)};
  Tensors end = loop(0, steps, size, start, [&](Tensor k, Tensors now) -> Tensors {
    Factors panel = factorByPanels(now[0].column(k, size), top + k, size, levels.drop_front());
    BlockReflection reflection(panel, top + k, /*adjoint=*/true);
    return {reflection(now[0].with(panel.packed, 0, k), k + size), now[1].with(panel.steps, 0, k)};
  });
  return {end[0], end[1]};
}

Factors factorQR(Tensor a) {
  int64_t steps = std::min(a.rows(), a.columns());
  if (a.isEmpty())
    return {a, a.filled(0, 1, steps)};
  if (isSmall(a))
    return factorSmall(a);
  auto levels = chooseLevels(a, steps);
  Factors qr = factorByPanels(padForPanels(a, levels), a.index(0), roundUp(steps, levels), levels);
  return {qr.packed.block(0, 0, a.rows(), a.columns()), qr.steps.column(0, steps)};
}

/// Passes `c` through `apply` for each panel of `size` columns, in the order that Q or Q^H needs.
static Tensor forEachPanel(const Factors &qr, int64_t size, bool adjoint, Tensor c,
                           function_ref<Tensor(const BlockReflection &, Tensor, Tensor)> apply) {
  int64_t steps = roundUp(qr.steps.columns(), size);
  Tensor packed = qr.packed.column(0, qr.steps.columns()).padTo(qr.packed.rows(), steps);
  Tensor taus = qr.steps.padTo(1, steps);
  return loop(0, steps, size, c, [&](Tensor done, Tensor c) {
    Tensor k = adjoint ? done : steps - size - done;
    return apply({{packed.column(k, size), taus.column(k, size)}, k, adjoint}, c, k);
  });
}

Tensor multiplyByQ(const Factors &qr, Tensor c, bool adjoint) {
  if (c.isEmpty() || qr.steps.isEmpty())
    return c;
  if (isSmall(qr.packed))
    return multiplySmall(qr, c, adjoint);
  return forEachPanel(qr, chooseLevels(c, qr.steps.columns()).front(), adjoint, c,
                      [](const BlockReflection &h, Tensor c, Tensor) { return h(c); });
}

Tensor formQ(const Factors &qr) {
  Tensor a = qr.packed, identity = select(a.rowIndex() == a.columnIndex(), a.scalar(1), 0);
  if (isSmall(a) || qr.steps.isEmpty())
    return multiplyByQ(qr, identity, /*adjoint=*/false);
  int64_t size = chooseLevels(a, qr.steps.columns()).front();
  // The columns before a panel are still the identity's, and zero in the rows that it changes.
  auto apply = [](const BlockReflection &h, Tensor q, Tensor k) { return h(q, k); };
  Tensor padded = identity.padTo(a.rows(), roundUp(a.columns(), size));
  return forEachPanel(qr, size, /*adjoint=*/false, padded, apply).column(0, a.columns());
}

} // namespace tenon::factor
