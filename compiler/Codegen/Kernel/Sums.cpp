#include "Codegen/Kernel/Sums.h"

#include "Core/Ops/Reducers.h"
#include "Core/Scalar/Apply.h"
#include "Core/Scalar/ElementOps.h"

#include "tenon/Dialect/StableHLO.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

template <typename Op>
static Value apply(KernelBuilder &b, Values operands, Type from, Type to) {
  b.matchWidths(operands);
  return applyElementOp(b, Op::getOperationName(), operands, from, to);
}

Value tenon::emitEmptySum(KernelBuilder &b, Type element, int64_t width) {
  auto complex = dyn_cast<ComplexType>(element);
  Attribute zero = b.getFloatAttr(complex ? complex.getElementType() : element, -0.0);
  return b.splat(emitElementConstant(b, complex ? b.getArrayAttr({zero, zero}) : zero, element),
                 width);
}

Value tenon::emitSum(KernelBuilder &b, Value x, Value y, Type element) {
  return apply<AddOp>(b, {x, y}, element, element);
}

static Value keepFinite(KernelBuilder &b, Value x, Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  if (!complex)
    return b.select(apply<IsFiniteOp>(b, {x}, element, b.getI1Type()), x,
                    emitEmptySum(b, element, 1));
  Type part = complex.getElementType();
  Value real = keepFinite(b, apply<RealOp>(b, {x}, element, part), part);
  Value imaginary = keepFinite(b, apply<ImagOp>(b, {x}, element, part), part);
  return apply<ComplexOp>(b, {real, imaginary}, part, element);
}

Value tenon::emitRemainder(KernelBuilder &b, Value total, Value block, Value sum, Type element) {
  Value gained = apply<SubtractOp>(b, {sum, total}, element, element);
  return keepFinite(b, apply<SubtractOp>(b, {block, gained}, element, element), element);
}

Totals::Totals(KernelBuilder &b, ArrayRef<Type> sums, double terms) : b(b), count(sums.size()) {
  for (auto [position, element] : llvm::enumerate(sums))
    if (element && terms > kMaxChain)
      blocked.emplace_back(position, element);
  b.note("blocked-sum", !blocked.empty());
}

Values Totals::start(ValueRange initial) const {
  Values carried = initial;
  for (auto [position, element] : blocked)
    carried.push_back(emitEmptySum(b, element, getWidth(initial[position])));
  return carried;
}

Values Totals::loop(const Index &begin, const Index &end, double termsPerTrip, double terms,
                    ValueRange carried, Body body) const {
  if (blocked.empty() || terms <= kMaxChain || termsPerTrip > kMaxChain)
    return b.loop(begin, end, carried, body);
  auto size = int64_t(kMaxChain / termsPerTrip);
  return b.loop(0, ceilDiv(end - begin, size), carried, [&](const Index &block, ValueRange before) {
    llvm::SmallBitVector changes(count);
    Index first = begin + block * size, last = size == 1 ? first + 1 : min(first + size, end);
    Values after =
        b.loop(first, last, before.take_front(count), [&](const Index &trip, ValueRange totals) {
          Values next = body(trip, totals);
          for (size_t position : llvm::seq(count))
            changes[position] = next[position] != totals[position];
          return next;
        });
    for (auto [sum, total] : llvm::zip_equal(blocked, before.drop_front(count))) {
      auto [position, element] = sum;
      after.push_back(changes[position] ? emitSum(b, total, after[position], element) : total);
      if (changes[position])
        after[position] = emitRemainder(b, total, after[position], after.back(), element);
    }
    return after;
  });
}

Values Totals::finish(ValueRange carried) const {
  Values totals = carried.take_front(count);
  for (auto [sum, total] : llvm::zip_equal(blocked, carried.drop_front(count)))
    totals[sum.first] = emitSum(b, total, totals[sum.first], sum.second);
  return totals;
}

static double countPoints(ArrayRef<Index> shape) {
  return llvm::product_of(llvm::map_range(shape, countTrips));
}

Values Totals::sweepFrom(Indices point, ArrayRef<Index> shape, ValueRange carried,
                         function_ref<Values(ArrayRef<Index>, ValueRange)> body) const {
  if (blocked.empty() || countPoints(shape) <= kMaxChain)
    return b.sweep(shape, carried, [&](ArrayRef<Index> rest, ValueRange totals) {
      Indices whole = point;
      llvm::append_range(whole, rest);
      return body(whole, totals);
    });
  point.emplace_back();
  return loop(0, shape.front(), countPoints(shape.drop_front()), countPoints(shape), carried,
              [&](const Index &trip, ValueRange values) {
                point.back() = trip;
                return sweepFrom(point, shape.drop_front(), values, body);
              });
}

Values Totals::sweep(KernelBuilder &b, ArrayRef<Type> sums, ArrayRef<Index> shape,
                     ValueRange initial, function_ref<Values(ArrayRef<Index>, ValueRange)> body) {
  Totals totals(b, sums, countPoints(shape));
  return totals.finish(totals.sweepFrom({}, shape, totals.start(initial), body));
}
