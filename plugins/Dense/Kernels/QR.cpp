// Householder's QR, and products with its Q. Few columns are lines, and more are strips.
#include "BlockReflections.h"

using namespace tenon::dense;

namespace {
/// What Q multiplies. `c Q` is `(Q^H c^H)^H`.
struct Target {
  explicit Target(const Task &task)
      : isIdentity(task.routine == Routine::FormQ), isRight(task.has(kFromRight)),
        form(isIdentity                         ? Form::OfIdentity
             : task.has(kTransposed) != isRight ? Form::Adjoint
                                                : Form::Plain),
        columns(isIdentity ? task.columns : task.sides), result(isIdentity ? 2 : 3) {}

  static constexpr Index kFactors = 0, kTaus = 1, kGiven = 2;
  bool isIdentity, isRight;
  Form form;
  Index columns, result;
};
} // namespace

template <typename Style>
static void factorLines(Task &task) {
  Index m = task.rows, n = task.columns;
  auto a = takeLines<Style>(task, n, m), taus = takeLines<Style>(task, 1, task.getShorter());
  Style::load(a, task, 0, m, n, /*transposed=*/true);
  Reflections<Style>::factor(a, n, m, taus.data);
  Style::store(a, task, 1, m, n, /*transposed=*/true);
  Style::store(taus, task, 2, 1, task.getShorter());
}

template <typename Style, typename T = NumberOf<Style>>
static void factorOne(Task &task) {
  if (!task.blocksReflections())
    return factorLines<Style>(task);
  Index n = task.columns;
  BlockReflections<T>::factor(task, task.rows, n, {task.get<T>(0), n}, {task.get<T>(1), n},
                              task.get<T>(2));
}

template <typename Style>
static void multiplyLines(Task &task) {
  Target target(task);
  Index m = task.rows, n = target.columns, count = task.reflections;
  Index rows = target.isRight ? n : m, columns = target.isRight ? m : n;
  auto vs = takeLines<Style>(task, task.columns, m), c = takeLines<Style>(task, n, m);
  auto taus = takeLines<Style>(task, 1, count);
  Style::load(vs, task, Target::kFactors, m, task.columns, /*transposed=*/true);
  Style::load(taus, task, Target::kTaus, 1, count);
  if (target.isIdentity) {
    setToIdentity<Style>(c, 0, lesser(m, n));
    clear<Style>(c.from(lesser(m, n)), n - lesser(m, n));
  } else {
    Style::load(c, task, Target::kGiven, rows, columns, !target.isRight);
  }
  conjugate<Style>(c, target.isRight ? n : 0, m);
  Reflections<Style>::multiply(task, {vs, taus.data, count, m}, target.form, c, n);
  conjugate<Style>(c, target.isRight ? n : 0, m);
  Style::store(c, task, target.result, rows, columns, !target.isRight);
}

template <typename Style, typename T = NumberOf<Style>>
static void multiplyOne(Task &task) {
  if (!task.blocksReflections())
    return multiplyLines<Style>(task);
  Target target(task);
  auto locate = [&](Index buffer) {
    return Stored<T>{task.get<T>(buffer), target.isRight ? task.rows : target.columns,
                     target.isRight};
  };
  Stored<T> vs{task.get<T>(Target::kFactors), task.columns};
  BlockReflections<T>::multiply(task, {vs, task.get<T>(Target::kTaus), task.reflections, task.rows},
                                target.form, target.columns, locate(Target::kGiven),
                                locate(target.result), target.isRight);
}

TENON_DENSE_HANDLERS(QR, factorOne, factorLines)
TENON_DENSE_HANDLERS(MultiplyByQ, multiplyOne, multiplyLines)
