// The normal form of extents, and proofs that one is not negative.
#include "Core/Extents/Solver.h"
#include "Dialect/Tenon/Formulas.h"

#include <numeric>

using namespace mlir;

namespace tenon {

using Polynomial = ExtentSolver::Polynomial;

constexpr size_t kMaxTerms = 1024;
/// A coefficient this large makes a size that is refused, whatever its exact value.
constexpr int64_t kHuge = int64_t(1) << 62;

static int64_t saturate(__int128 value) {
  return int64_t(std::clamp<__int128>(value, -kHuge, kHuge));
}

static void addTerm(Polynomial &sum, const Dims &product, __int128 coefficient) {
  if ((sum[product] = saturate(sum[product] + coefficient)) == 0)
    sum.erase(product);
}

/// `a + times * b`
static Polynomial add(Polynomial a, const Polynomial &b, int64_t times = 1) {
  for (auto &[product, coefficient] : b)
    addTerm(a, product, __int128(coefficient) * times);
  return a;
}

static Polynomial add(Polynomial a, int64_t constant) {
  addTerm(a, {}, constant);
  return a;
}

static Polynomial scale(const Polynomial &a, int64_t times) { return add({}, a, times); }

static Polynomial multiply(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  for (auto &[left, x] : a)
    for (auto &[right, y] : b) {
      Dims product;
      std::ranges::merge(left, right, std::back_inserter(product));
      addTerm(result, product, __int128(x) * y);
    }
  return result;
}

static int64_t getCoefficient(const Polynomial &sum, const Dims &product) {
  auto found = sum.find(product);
  return found == sum.end() ? 0 : found->second;
}

/// A sum that was cut off at the limit proves nothing.
static bool isExact(const Polynomial &sum) {
  return llvm::all_of(sum, [](auto &term) { return std::abs(term.second) < kHuge; });
}

/// The polynomial that gives `dividend` when multiplied by `divisor`, if there is one.
static std::optional<Polynomial> divideExactly(Polynomial dividend, const Polynomial &divisor) {
  auto getLeading = [](const Polynomial &sum) {
    return *std::ranges::max_element(
        sum, {}, [](auto &term) { return std::pair(term.first.size(), term.first); });
  };
  if (divisor.empty() || !isExact(divisor))
    return std::nullopt;
  auto [part, times] = getLeading(divisor);
  Polynomial quotient;
  while (!dividend.empty()) {
    auto [product, coefficient] = getLeading(dividend);
    if (!isExact(dividend) || quotient.size() * divisor.size() > kMaxTerms ||
        coefficient % times != 0 || !std::ranges::includes(product, part))
      return std::nullopt;
    Dims rest;
    std::ranges::set_difference(product, part, std::back_inserter(rest));
    quotient[rest] = coefficient / times;
    dividend = add(dividend, multiply({{rest, coefficient / times}}, divisor), -1);
  }
  return quotient;
}

static AffineExpr getDividend(AffineExpr quotient) {
  return cast<AffineBinaryOpExpr>(quotient).getLHS();
}

static int64_t getDivisor(AffineExpr quotient) {
  return cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(quotient).getRHS()).getValue();
}

Polynomial ExtentSolver::getFactor(AffineExpr extent) {
  if (!llvm::is_contained(factors, extent))
    factors.push_back(extent);
  return {{{llvm::find(factors, extent) - factors.begin()}, 1}};
}

AffineExpr ExtentSolver::getQuotient(const Dims &product) const {
  AffineExpr factor = product.size() == 1 ? factors[product[0]] : nullptr;
  bool isQuotient = factor && factor.getKind() == AffineExprKind::FloorDiv &&
                    isa<AffineConstantExpr>(cast<AffineBinaryOpExpr>(factor).getRHS()) &&
                    getDivisor(factor) > 0;
  return isQuotient ? factor : nullptr;
}

/// What stays under the division is positive, in lowest terms, and not itself a quotient.
Polynomial ExtentSolver::divide(const Polynomial &dividend, int64_t divisor) {
  Polynomial whole, rest;
  int64_t common = divisor, constant = getCoefficient(dividend, {});
  for (auto &[product, coefficient] : dividend) {
    if (product.empty())
      continue;
    addTerm(whole, product, coefficient / divisor);
    addTerm(rest, product, coefficient % divisor);
    common = std::gcd(common, coefficient);
  }
  whole = add(whole, llvm::divideFloorSigned(constant, divisor));
  constant = llvm::mod(constant, divisor);
  if (rest.empty())
    return whole;
  if (rest.begin()->second < 0)
    return add(whole, divide(add(scale(rest, -1), divisor - 1 - constant), divisor), -1);
  for (auto &[product, coefficient] : rest)
    coefficient /= common;
  constant /= common, divisor /= common;

  AffineExpr inner = getQuotient(rest.begin()->first);
  if (inner && rest.size() == 1 && rest.begin()->second == 1 && getDivisor(inner) < kHuge / divisor)
    return add(whole, divide(add(expand(getDividend(inner)), constant * getDivisor(inner)),
                             getDivisor(inner) * divisor));
  return add(whole, getFactor(join(add(rest, constant)).floorDiv(divisor)));
}

Polynomial ExtentSolver::expand(AffineExpr extent) {
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return add({}, constant.getValue());
  auto binary = dyn_cast<AffineBinaryOpExpr>(extent);
  if (!binary)
    return getFactor(extent);
  Polynomial lhs = expand(binary.getLHS()), rhs = expand(binary.getRHS());
  switch (extent.getKind()) {
  case AffineExprKind::Add:
    return add(lhs, rhs);
  case AffineExprKind::Mul:
    // Only the element count of a tensor gets this large, and it is not negative.
    return lhs.size() * rhs.size() > kMaxTerms ? getFactor(extent) : multiply(lhs, rhs);
  case AffineExprKind::FloorDiv:
  case AffineExprKind::Mod: {
    auto constant = dyn_cast<AffineConstantExpr>(join(rhs));
    AffineExpr whole = join(lhs).floorDiv(join(rhs));
    // Whoever divides by an extent requires that it is not 0.
    std::optional<Polynomial> exact = constant ? std::nullopt : divideExactly(lhs, rhs);
    Polynomial quotient = exact                                 ? *exact
                          : constant && constant.getValue() > 0 ? divide(lhs, constant.getValue())
                          : whole.getKind() == AffineExprKind::FloorDiv ? getFactor(whole)
                                                                        : expand(whole);
    bool isRemainder = extent.getKind() == AffineExprKind::Mod;
    return isRemainder ? add(lhs, multiply(quotient, rhs), -1) : quotient;
  }
  default:
    AffineExpr test = isPositive(join(lhs));
    return isa<AffineConstantExpr>(test) ? expand(test) : getFactor(test);
  }
}

AffineExpr ExtentSolver::join(const Polynomial &polynomial) const {
  AffineExpr sum = getConstant(0);
  for (auto &[product, coefficient] : polynomial) {
    AffineExpr term = getConstant(1);
    for (int64_t factor : product)
      term = term * factors[factor];
    sum = sum + term * coefficient;
  }
  return sum;
}

AffineExpr ExtentSolver::normalize(AffineExpr extent) {
  Polynomial sum = expand(extent);
  for (AffineExpr exact : exactQuotients) {
    Polynomial quotient = expand(exact.replaceSymbols(symbols)), rewritten;
    AffineExpr factor = quotient.size() == 1 ? getQuotient(quotient.begin()->first) : nullptr;
    if (!factor || getDivisor(factor) != getDivisor(exact))
      continue;
    Polynomial dividend = expand(getDividend(factor));
    for (const auto &[product, coefficient] : sum) {
      Dims others = product;
      auto *found = llvm::find(others, quotient.begin()->first.front());
      if (found == others.end() || coefficient % getDivisor(factor) != 0) {
        addTerm(rewritten, product, coefficient);
        continue;
      }
      others.erase(found);
      rewritten = add(rewritten, multiply(dividend, {{others, coefficient / getDivisor(factor)}}));
    }
    sum = rewritten;
  }
  return join(sum);
}

/// A polynomial with no quotient among its terms. If it is not negative, neither is `sum`.
Polynomial ExtentSolver::removeQuotients(const Polynomial &sum) {
  for (const auto &[product, coefficient] : llvm::reverse(sum))
    if (AffineExpr quotient = getQuotient(product)) {
      // The quotient times its divisor is at most the dividend, and less than a divisor below it.
      int64_t divisor = getDivisor(quotient);
      if (!isExact(scale(sum, divisor)))
        return add({}, -1);
      Polynomial bound = add(expand(getDividend(quotient)), coefficient > 0 ? 1 - divisor : 0);
      Polynomial rest = sum;
      rest.erase(product);
      return removeQuotients(add(add(scale(rest, divisor), bound, coefficient), divisor - 1));
    }
  return sum;
}

/// Whether the terms, each at its least, add up to no less than 0.
bool ExtentSolver::hasNonNegativeTerms(const Polynomial &sum, ArrayRef<Polynomial> known) {
  __int128 total = 0;
  for (auto &[product, coefficient] : sum) {
    int64_t term = coefficient;
    for (int64_t position : product) {
      AffineExpr factor = factors[position];
      bool isTest = factor.getKind() == AffineExprKind::CeilDiv;
      if (coefficient < 0
              ? !isTest
              : factor.getKind() == AffineExprKind::FloorDiv && !isNonNegative(getDividend(factor)))
        return false;
      int64_t bound = coefficient < 0;
      for (const Polynomial &fact : known)
        if (!isTest && fact.size() == 2 && getCoefficient(fact, {position}) == 1)
          bound = std::max(bound, fact.contains({}) ? -fact.at({}) : 0);
      term = saturate(__int128(term) * bound);
    }
    total += term;
  }
  return total >= 0;
}

bool ExtentSolver::isNonNegative(AffineExpr extent) {
  extent = resolve(extent);
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return constant.getValue() >= 0;
  if (isa<AffineSymbolExpr>(extent) || llvm::is_contained(facts, extent))
    return true;
  SmallVector<Polynomial> known;
  for (AffineExpr fact : facts) {
    Polynomial sum = expand(resolve(fact));
    // `x / d + y >= 0` is `x + d * y >= 0`.
    if (AffineExpr quotient = sum.empty() ? nullptr : getQuotient(sum.rbegin()->first);
        quotient && sum.rbegin()->second == 1) {
      sum.erase(std::prev(sum.end()));
      sum = add(expand(getDividend(quotient)), sum, getDivisor(quotient));
    }
    if (!sum.empty() && isExact(sum))
      known.push_back(sum);
  }
  Polynomial sum = removeQuotients(expand(extent));
  auto holds = [&](const Polynomial &rest) {
    return isExact(rest) && hasNonNegativeTerms(rest, known);
  };
  return isExact(sum) && (holds(sum) || llvm::any_of(known, [&](const Polynomial &fact) {
                            auto &[product, coefficient] = *fact.rbegin();
                            int64_t times = getCoefficient(sum, product) / coefficient;
                            return times > 0 && holds(add(sum, fact, -times));
                          }));
}

} // namespace tenon
