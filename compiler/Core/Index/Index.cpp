// Arithmetic on indices, and the simplifications that ranges allow.
#include "Core/Index/Index.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace tenon;
using llvm::divideFloorSigned;

static constexpr Interval kEverything;

static bool isUnbounded(int64_t bound) {
  return bound == kEverything.min || bound == kEverything.max;
}

static int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, kEverything.min, kEverything.max));
}

static int64_t multiplyBounds(int64_t a, int64_t b) {
  if (a != 0 && b != 0 && (isUnbounded(a) || isUnbounded(b)))
    return (a < 0) == (b < 0) ? kEverything.max : kEverything.min;
  return saturate(__int128(a) * b);
}

namespace tenon {

static Interval operator+(Interval a, Interval b) {
  bool hasMin = !isUnbounded(a.min) && !isUnbounded(b.min);
  bool hasMax = !isUnbounded(a.max) && !isUnbounded(b.max);
  return {hasMin ? saturate(__int128(a.min) + b.min) : kEverything.min,
          hasMax ? saturate(__int128(a.max) + b.max) : kEverything.max};
}

static Interval operator*(Interval a, Interval b) {
  auto [low, high] = std::minmax({multiplyBounds(a.min, b.min), multiplyBounds(a.min, b.max),
                                  multiplyBounds(a.max, b.min), multiplyBounds(a.max, b.max)});
  return {low, high};
}

} // namespace tenon

static Interval divideRange(Interval range, int64_t divisor) {
  auto divide = [&](int64_t bound) {
    return isUnbounded(bound) ? bound : divideFloorSigned(bound, divisor);
  };
  return {divide(range.min), divide(range.max)};
}

static Index makeAtom(Atom::Kind kind, const Index &a, const Index &b, Interval range) {
  IndexContext *context = (a.getConstant() ? b : a).getTerms().front().atom->context;
  return context->intern({.kind = kind, .operands = {a, b}, .range = range});
}

static void collectFactors(const Atom *atom, SmallVectorImpl<const Atom *> &factors) {
  if (atom->kind != Atom::Product)
    return factors.push_back(atom);
  for (const Index &operand : atom->operands)
    collectFactors(operand.getTerms().front().atom, factors);
}

/// Products are built in order of age, so that equal ones are one atom.
static Index multiplyAtoms(const Atom *a, const Atom *b) {
  SmallVector<const Atom *> factors;
  collectFactors(a, factors);
  collectFactors(b, factors);
  llvm::sort(factors, [](const Atom *x, const Atom *y) { return x->age < y->age; });
  Index result(factors.front());
  for (const Atom *factor : llvm::drop_begin(factors))
    result = makeAtom(Atom::Product, result, Index(factor), result.getRange() * factor->range);
  return result;
}

namespace tenon {

Index operator+(const Index &a, const Index &b) {
  Index sum(a.constant + b.constant);
  const Index::Term *x = a.terms.begin(), *y = b.terms.begin();
  while (x != a.terms.end() && y != b.terms.end()) {
    if (x->atom != y->atom) {
      sum.terms.push_back(x->atom->age < y->atom->age ? *x++ : *y++);
      continue;
    }
    if (int64_t factor = x->factor + y->factor)
      sum.terms.push_back({x->atom, factor});
    ++x, ++y;
  }
  sum.terms.append(x, a.terms.end());
  sum.terms.append(y, b.terms.end());
  return sum;
}

Index operator*(const Index &a, const Index &b) {
  if (std::optional<int64_t> factor = b.getConstant()) {
    if (*factor == 0)
      return 0;
    Index scaled = a;
    scaled.constant *= *factor;
    for (Index::Term &term : scaled.terms)
      term.factor *= *factor;
    return scaled;
  }
  Index result = b * a.constant + (a - a.constant) * b.constant;
  for (Index::Term x : a.terms)
    for (Index::Term y : b.terms)
      result = result + multiplyAtoms(x.atom, y.atom) * (x.factor * y.factor);
  return result;
}

llvm::hash_code hash_value(const Index &index) {
  llvm::hash_code hash = llvm::hash_value(index.constant);
  for (Index::Term term : index.terms)
    hash = llvm::hash_combine(hash, term.atom, term.factor);
  return hash;
}

} // namespace tenon

Interval Index::getRange() const {
  Interval range{constant, constant};
  for (Term term : terms)
    range = range + term.atom->range * Interval{term.factor, term.factor};

  // Bounding x and x / d apart says nothing about the remainder that they form together.
  for (Term term : llvm::reverse(terms)) {
    if (term.atom->kind != Atom::Quotient)
      continue;
    std::optional<int64_t> divisor = term.atom->operands[1].getConstant();
    if (!divisor || term.factor % *divisor != 0)
      continue;
    int64_t times = -term.factor / *divisor;
    Index rest = *this - (term.atom->operands[0] - Index(term.atom) * *divisor) * times;
    if (rest.terms.size() >= terms.size())
      continue;
    Interval tight = rest.getRange() + Interval{0, *divisor - 1} * Interval{times, times};
    return {std::max(range.min, tight.min), std::min(range.max, tight.max)};
  }
  return range;
}

int64_t Index::getWidth() const {
  int64_t width = 1;
  for (Term term : terms)
    width = std::max(width, term.atom->width);
  return width;
}

void Index::walk(function_ref<void(const Atom &)> visit) const {
  llvm::SmallPtrSet<const Atom *, 16> seen;
  SmallVector<const Index *> pending = {this};
  while (!pending.empty())
    for (Term term : pending.pop_back_val()->terms) {
      if (!seen.insert(term.atom).second)
        continue;
      visit(*term.atom);
      llvm::append_range(pending, llvm::make_pointer_range(term.atom->operands));
    }
}

bool Index::dependsOn(const Index &variable) const {
  bool found = false;
  if (!variable.terms.empty())
    walk([&](const Atom &atom) { found |= &atom == variable.terms.front().atom; });
  return found;
}

std::optional<int64_t> Index::getStride(const Index &variable) const {
  int64_t stride = 0;
  for (Term term : terms) {
    if (Index(term.atom) == variable)
      stride = term.factor;
    else if (!term.atom->operands.empty() && Index(term.atom).dependsOn(variable))
      return std::nullopt;
  }
  return stride;
}

static Index rebuild(const Atom &atom, ArrayRef<Index> operands) {
  switch (atom.kind) {
  case Atom::Lookup:
    return atom.context->lookup(atom.value, operands);
  case Atom::Quotient:
    return floorDiv(operands[0], operands[1]);
  case Atom::Product:
    return operands[0] * operands[1];
  case Atom::Min:
    return min(operands[0], operands[1]);
  case Atom::Max:
    return max(operands[0], operands[1]);
  default:
    return Index(&atom);
  }
}

static Index replaceAtoms(const Index &index, DenseMap<const Atom *, Index> &replacements) {
  Index result = index.getConstantTerm();
  for (auto [atom, factor] : index.getTerms()) {
    if (!replacements.contains(atom)) {
      Indices operands;
      for (const Index &operand : atom->operands)
        operands.push_back(replaceAtoms(operand, replacements));
      replacements[atom] = rebuild(*atom, operands);
    }
    result = result + replacements[atom] * factor;
  }
  return result;
}

Index Index::substitute(const Index &variable, const Index &replacement) const {
  if (variable.terms.empty())
    return *this;
  DenseMap<const Atom *, Index> replacements = {{variable.terms.front().atom, replacement}};
  return replaceAtoms(*this, replacements);
}

/// Writes `index` as `divisor * first + second`, moving all exact multiples into `first`.
static std::pair<Index, Index> separateMultiples(const Index &index, int64_t divisor) {
  Index multiples = divideFloorSigned(index.getConstantTerm(), divisor);
  for (auto [atom, factor] : index.getTerms())
    if (factor % divisor == 0)
      multiples = multiples + Index(atom) * (factor / divisor);
  return {multiples, index - multiples * divisor};
}

static std::optional<int64_t> findConstantQuotient(const Index &dividend, int64_t divisor) {
  Interval range = divideRange(dividend.getRange(), divisor);
  return range.min == range.max ? std::optional(range.min) : std::nullopt;
}

static Index divideByConstant(const Index &dividend, int64_t divisor) {
  if (std::optional<int64_t> quotient = findConstantQuotient(dividend, divisor))
    return *quotient;
  auto [multiples, rest] = separateMultiples(dividend, divisor);
  if (std::optional<int64_t> quotient = findConstantQuotient(rest, divisor))
    return multiples + *quotient;

  // Low terms that never carry drop out: (8 t + lane) / 64 is t / 8.
  for (Index::Term term : rest.getTerms()) {
    int64_t common = std::gcd(term.factor, divisor);
    if (common == 1)
      continue;
    auto [high, low] = separateMultiples(rest, common);
    if (std::optional<int64_t> carry = findConstantQuotient(low, common))
      return multiples + divideByConstant(high + *carry, divisor / common);
  }
  return multiples + makeAtom(Atom::Quotient, rest, divisor, divideRange(rest.getRange(), divisor));
}

Index tenon::floorDiv(const Index &dividend, const Index &divisor) {
  if (std::optional<int64_t> constant = divisor.getConstant())
    return divideByConstant(dividend, *constant);
  if (dividend == 0)
    return 0;
  Interval range = dividend.getRange();
  return makeAtom(Atom::Quotient, dividend, divisor,
                  {std::min<int64_t>(range.min, 0), std::max<int64_t>(range.max, 0)});
}

Index tenon::ceilDiv(const Index &dividend, const Index &divisor) {
  return floorDiv(dividend + divisor - 1, divisor);
}

Index tenon::mod(const Index &dividend, const Index &divisor) {
  return dividend - floorDiv(dividend, divisor) * divisor;
}

Index tenon::min(const Index &a, const Index &b) {
  Interval gap = (b - a).getRange();
  if (gap.min >= 0 || gap.max <= 0)
    return gap.min >= 0 ? a : b;
  Interval x = a.getRange(), y = b.getRange();
  return makeAtom(Atom::Min, a, b, {std::min(x.min, y.min), std::min(x.max, y.max)});
}

Index tenon::max(const Index &a, const Index &b) {
  Interval gap = (b - a).getRange();
  if (gap.min >= 0 || gap.max <= 0)
    return gap.min >= 0 ? b : a;
  Interval x = a.getRange(), y = b.getRange();
  return makeAtom(Atom::Max, a, b, {std::max(x.min, y.min), std::max(x.max, y.max)});
}

Index tenon::clamp(const Index &value, const Index &low, const Index &high) {
  return min(max(value, low), high);
}
