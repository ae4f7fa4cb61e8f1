// Tridiagonal systems, by Gaussian elimination with partial pivoting.
#include "Styles.h"

using namespace tenon::dense;

enum { kBelow, kDiagonal, kAbove, kSides, kSolution, kInfo };

namespace {
/// For each row: whether it is exchanged with the next, the multiple of it that the next then
/// loses, its pivot, and the two elements after the pivot, divided by it. With those divisions
/// done, a step of the substitution waits for just one multiply-add. If a quotient is out of range,
/// both elements stay whole, and the substitution divides last.
template <typename Style, typename Number = NumberOf<Style>>
struct Elimination {
  using Part = typename Style::Part;

  explicit Elimination(Task &task)
      : n(task.rows), factors(take(task)), pivots(take(task)), firsts(take(task)),
        seconds(take(task)), exchanges(task.take<Part>(n)), dividesLast(task.take<Part>(n)) {}
  Number *take(Task &task) const { return takeLines<Style>(task, 1, n).data; }

  /// The bands may be `factors`, `pivots` and `firsts`.
  void factor(const Number *below, const Number *diagonal, const Number *above) {
    Elimination own = *this;
    Number d = diagonal[0], u = n > 1 ? above[0] : Number{};
    for (Index i = 0; i < own.n; ++i) {
      Number upper[] = {d, u, Number{}}, lower[3] = {};
      if (i + 1 < own.n) {
        lower[0] = below[i + 1];
        lower[1] = diagonal[i + 1];
        lower[2] = i + 2 < own.n ? above[i + 1] : Number{};
      }
      own.exchanges[i] = Part(0);
      if (auto isLarger = getWeight(lower[0]) > getWeight(d); any(isLarger)) [[unlikely]] {
        own.exchanges[i] = isLarger ? Part(1) : Part(0);
        TENON_UNROLL for (int j = 0; j < 3; ++j) exchangeIf(isLarger, upper[j], lower[j]);
      }
      noteFailure(own.info, isZero(upper[0]), i);
      Divisor<Number> divide(upper[0]);
      Number factor = -divide(lower[0]);
      d = addProduct(lower[1], factor, upper[1]);
      u = addProduct(lower[2], factor, upper[2]);
      own.factors[i] = factor;
      own.pivots[i] = upper[0];
      Number first = divide(upper[1]), second = divide(upper[2]);
      own.dividesLast[i] = Part(0);
      if (auto isLate = isLost(first, upper[1]) || isLost(second, upper[2]); any(isLate))
          [[unlikely]] {
        own.dividesLast[i] = isLate ? Part(1) : Part(0);
        first = select(isLate, upper[1], first);
        second = select(isLate, upper[2], second);
      }
      own.firsts[i] = -first;
      own.seconds[i] = -second;
    }
    info = own.info;
  }

  /// `Columns` says how one or several neighbouring columns are read, written and scaled.
  template <typename Columns>
  void substitute(Columns columns, Lines<const Number> b, Lines<Number> x) const {
    Elimination own = *this;
    auto row = columns.load(b[0]);
    for (Index i = 0; i + 1 < own.n; ++i) {
      auto next = columns.load(b[i + 1]);
      if (auto isExchanged = own.exchanges[i] != 0; any(isExchanged)) [[unlikely]]
        exchangeIf(isExchanged, row, next);
      columns.store(x[i], row);
      row = Columns::addScaled(next, own.factors[i], row);
    }
    decltype(row) first{}, second{};
    for (Index i = own.n - 1; i >= 0; --i) {
      Divisor<Number> pivot(own.pivots[i]);
      auto addKnown = [&](auto sum) {
        sum = Columns::addScaled(sum, own.seconds[i], second);
        return Columns::addScaled(sum, own.firsts[i], first);
      };
      auto solved = addKnown(Columns::divide(row, pivot));
      if (auto isLate = own.dividesLast[i] != 0; any(isLate)) [[unlikely]]
        solved = select(isLate, Columns::divide(addKnown(row), pivot), solved);
      row = columns.load(x[greater(i - 1, 0)]);
      columns.store(x[i], solved);
      second = first;
      first = solved;
    }
  }

  void finish(const Task &task) const {
    for (Index member = 0; member < task.count; ++member)
      if ((*task.get<int32_t>(kInfo, member) = getLane(info, member)))
        task.spoil(kSolution, member);
  }

  static auto isLost(Number quotient, Number dividend) {
    Part size = getWeight(quotient);
    return !(size >= Limits<Part>::min() && size <= Limits<Part>::max()) && !isZero(dividend);
  }

  template <typename X>
  static void exchangeIf(auto mask, X &a, X &b) {
    X first = select(mask, b, a);
    b = select(mask, a, b);
    a = first;
  }

  Index n;
  Number *factors, *pivots, *firsts, *seconds;
  Part *exchanges, *dividesLast;
  typename Style::Integer info{};
};

template <typename Number>
struct OneColumn {
  static Number load(const Number *from) { return *from; }
  static void store(Number *to, Number x) { *to = x; }
  static Number addScaled(Number sum, Number a, Number x) { return addProduct(sum, a, x); }
  static Number divide(Number x, const Divisor<Number> &divisor) { return divisor(x); }
};

template <typename T>
struct SomeColumns : Along<T> {
  using Unit = typename Along<T>::Unit;
  Unit load(const T *from) const {
    return bytes == kVectorBytes ? loadWhole<Unit>(from) : Unit(loadPart(from, bytes));
  }
  void store(T *to, Unit x) const {
    bytes == kVectorBytes ? storeWhole(to, x) : storePart(to, Words(x), bytes);
  }

  Index bytes;
};
} // namespace

template <typename Style, typename T = NumberOf<Style>>
static void solveOne(Task &task) {
  constexpr Index kWidth = kStripVectors * Style::kStep;
  Index columns = task.columns;
  Elimination<Style> lu(task);
  lu.factor(task.get<T>(kBelow), task.get<T>(kDiagonal), task.get<T>(kAbove));
  task.forEach(divideUp(columns, kWidth), countCycles<T>(lu.n, columns, 16), [&](Index strip) {
    for (Index j = strip * kWidth; j < lesser(columns, (strip + 1) * kWidth); j += Style::kStep) {
      Lines<const T> b{task.get<T>(kSides) + j, columns};
      Lines<T> x{task.get<T>(kSolution) + j, columns};
      Index width = lesser(Style::kStep, columns - j);
      if (width == 1)
        lu.substitute(OneColumn<T>(), b, x);
      else
        lu.substitute(SomeColumns<T>{{}, width * Index(sizeof(T))}, b, x);
    }
  });
  lu.finish(task);
}

template <typename Style, typename Number = NumberOf<Style>>
static void solveInLanes(Task &task) {
  Index n = task.rows, columns = task.columns;
  Elimination<Style> lu(task);
  Style::load({lu.factors, 0}, task, kBelow, 1, n);
  Style::load({lu.pivots, 0}, task, kDiagonal, 1, n);
  Style::load({lu.firsts, 0}, task, kAbove, 1, n);
  lu.factor(lu.factors, lu.pivots, lu.firsts);
  Lines<Number> x{task.take<Number>(n * columns), columns};
  Style::load(x, task, kSides, n, columns);
  for (Index j = 0; j < columns; ++j)
    lu.substitute(OneColumn<Number>(), {x.data + j, columns}, {x.data + j, columns});
  Style::store(x, task, kSolution, n, columns);
  lu.finish(task);
}

TENON_DENSE_HANDLERS(Tridiagonal, solveOne, solveInLanes)
