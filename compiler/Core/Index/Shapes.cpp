// Row-major positions in shapes.
#include "Core/Index/Index.h"

using namespace mlir;
using namespace tenon;

int64_t tenon::getWidth(ArrayRef<Index> index) {
  int64_t width = 1;
  for (const Index &coordinate : index)
    width = std::max(width, coordinate.getWidth());
  return width;
}

Index tenon::product(ArrayRef<Index> factors) {
  Index result = 1;
  for (const Index &factor : factors)
    result = result * factor;
  return result;
}

Index tenon::linearize(ArrayRef<Index> index, ArrayRef<Index> shape) {
  Index position;
  for (auto [coordinate, extent] : llvm::zip_equal(index, shape))
    position = position * extent + coordinate;
  return position;
}

Indices tenon::delinearize(const Index &position, ArrayRef<Index> shape) {
  Indices index(shape.size());
  // The outermost dimension that varies takes what is left, so it needs no division.
  size_t outermost = llvm::find_if(shape, [](const Index &n) { return n != 1; }) - shape.begin();
  Index rest = position;
  for (size_t dim = shape.size(); dim-- > outermost;) {
    Index above = dim == outermost ? 0 : floorDiv(rest, shape[dim]);
    index[dim] = rest - above * shape[dim];
    rest = above;
  }
  return index;
}

/// The lengths of the shortest leading parts of `a` and `b` that hold equally many elements.
static std::pair<size_t, size_t> findCommonPrefix(ArrayRef<Index> a, ArrayRef<Index> b) {
  for (size_t i = 1; i <= a.size(); ++i) {
    Index wanted = product(a.take_front(i)), found = 1;
    for (size_t j = 0; j <= b.size(); ++j) {
      if (found == wanted)
        return {i, j};
      if (j < b.size())
        found = found * b[j];
    }
  }
  return {a.size(), b.size()};
}

Indices tenon::reshapeIndex(ArrayRef<Index> index, ArrayRef<Index> from, ArrayRef<Index> to) {
  if (from == to)
    return Indices(index);
  // Taking the shapes part by part keeps unrelated dimensions out of each other's divisions.
  Indices result;
  while (!to.empty()) {
    auto [i, j] = findCommonPrefix(from, to);
    Index position = linearize(index.take_front(i), from.take_front(i));
    llvm::append_range(result, delinearize(position, to.take_front(j)));
    index = index.drop_front(i), from = from.drop_front(i), to = to.drop_front(j);
  }
  return result;
}

std::optional<size_t> tenon::getRowRank(ArrayRef<Index> shape, const Index &rows) {
  for (size_t rank = 0; rank <= shape.size(); ++rank)
    if (product(shape.take_front(rank)) == rows)
      return rank;
  return std::nullopt;
}

static double evaluateAtTypicalSizes(const Index &extent) {
  constexpr double kTypicalExtent = 128;
  double sum = extent.getConstantTerm();
  for (auto [atom, factor] : extent.getTerms()) {
    double value = std::min<double>(kTypicalExtent, atom->range.max);
    bool isBounded = atom->range.min != Interval().min && atom->range.max != Interval().max;
    if (atom->kind == Atom::Product)
      value = evaluateAtTypicalSizes(atom->operands[0]) * evaluateAtTypicalSizes(atom->operands[1]);
    // Whoever cuts an extent into large parts expects many. Only `isPositive` divides by more.
    double divisor = atom->kind == Atom::Quotient && !isBounded ? estimate(atom->operands[1]) : 0;
    if (divisor != 0 && (divisor <= kTypicalExtent || divisor > INT32_MAX))
      value = std::floor(evaluateAtTypicalSizes(atom->operands[0]) / divisor);
    sum += value * factor;
  }
  // Such a count says nothing about the remainder, nor does a size that happens to leave none.
  Interval range = extent.getRange();
  return sum <= 0 && range.min == 0 ? std::min<double>(kTypicalExtent, range.max) : sum;
}

double tenon::estimate(const Index &extent) {
  if (std::optional<int64_t> constant = extent.getConstant())
    return *constant;
  return std::max(evaluateAtTypicalSizes(extent), 1.0);
}
