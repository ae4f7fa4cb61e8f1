// Integers and control flow.
#include "Codegen/Kernel/KernelBuilder.h"

#include "Core/Index/Arithmetic.h"
#include "Core/Ops/Invariant.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tenon;

/// A sweep over at most this many points makes no loops.
static constexpr int64_t kMaxUnrolledPoints = 9;

KernelBuilder::KernelBuilder(Location loc, const Processor &target)
    : ImplicitLocOpBuilder(loc, loc.getContext()), target(target), scopes(1) {}

Value KernelBuilder::recall(const Place &place) const {
  for (const auto &scope : llvm::reverse(scopes))
    if (auto found = scope.find(place); found != scope.end())
      return found->second;
  return {};
}

void KernelBuilder::remember(const Place &place, Value value) { scopes.back()[place] = value; }

void KernelBuilder::inBlock(Block *block, function_ref<void()> body) {
  InsertionGuard guard(*this);
  setInsertionPointToEnd(block);
  scopes.emplace_back();
  body();
  scopes.pop_back();
}

Value KernelBuilder::constant(int64_t value) {
  return arith::ConstantIntOp::create(*this, value, 64);
}

Value KernelBuilder::emit(const Index &index) {
  if (Value known = recall({{}, index}))
    return known;
  auto combine = [&]<typename Op>(const Index &a, const Index &b) -> Value {
    Value operands[] = {emit(a), emit(b)};
    matchWidths(operands);
    return Op::create(*this, operands[0], operands[1]);
  };

  // Peel what changes most often, so that the rest is shared, and invariant in the inner loop.
  ArrayRef<Index::Term> terms = index.getTerms();
  Value result;
  if (terms.empty()) {
    result = constant(index.getConstantTerm());
  } else if (int64_t offset = index.getConstantTerm()) {
    result = combine.operator()<arith::AddIOp>(index - offset, offset);
  } else if (terms.size() > 1) {
    const Index::Term *last = llvm::max_element(terms, [](Index::Term a, Index::Term b) {
      return std::tie(a.atom->width, a.atom->age) < std::tie(b.atom->width, b.atom->age);
    });
    Index term = Index(last->atom) * last->factor;
    result = combine.operator()<arith::AddIOp>(index - term, term);
  } else if (terms[0].factor != 1) {
    result = combine.operator()<arith::MulIOp>(Index(terms[0].atom), terms[0].factor);
  } else {
    result = emitAtom(*terms[0].atom);
  }
  remember({{}, index}, result);
  return result;
}

Value KernelBuilder::emitAtom(const Atom &atom) {
  switch (atom.kind) {
  case Atom::Variable:
    ensure(bool(atom.value), getLoc(), "a loop for each variable of an address");
    return atom.value;
  case Atom::Lane:
    return arith::ConstantOp::create(
        *this, cast<TypedAttr>(getI64VectorAttr(llvm::to_vector(llvm::seq(atom.width)))));
  case Atom::Symbol:
    return ExtentOp::create(*this, getExtentMap(getAffineSymbolExpr(atom.number)));
  case Atom::Lookup:
    return splat(emitLookup(atom), atom.width);
  default:
    break;
  }
  Value a = splat(emit(atom.operands[0]), atom.width);
  Value b = splat(emit(atom.operands[1]), atom.width);
  if (atom.kind != Atom::Quotient || atom.operands[0].getRange().min >= 0)
    return emitBinaryAtom(*this, atom, a, b);
  // For negative a, floor(a / b) is ~(~a / b).
  Value sign = arith::ShRSIOp::create(*this, a, splat(constant(63), atom.width));
  Value quotient = arith::DivUIOp::create(*this, arith::XOrIOp::create(*this, a, sign), b);
  return arith::XOrIOp::create(*this, quotient, sign);
}

Value KernelBuilder::emitConditions(ArrayRef<Index> conditions) {
  Value all = arith::ConstantIntOp::create(*this, 1, 1);
  for (const Index &condition : conditions) {
    Value value = emit(condition), zero = splat(emit(0), condition.getWidth());
    Value both[] = {all, arith::CmpIOp::create(*this, arith::CmpIPredicate::sge, value, zero)};
    matchWidths(both);
    all = arith::AndIOp::create(*this, both[0], both[1]);
  }
  return all;
}

Index KernelBuilder::assume(const Index &index, Interval range) {
  return index.getConstant() ? index : indices.variable(range, emit(index));
}

Value KernelBuilder::splat(Value value, int64_t width) { return splatLanes(*this, value, width); }

void KernelBuilder::matchWidths(MutableArrayRef<Value> values) {
  int64_t width = 1;
  for (Value value : values)
    width = std::max(width, getWidth(value));
  for (Value &value : values)
    value = splat(value, width);
}

Value KernelBuilder::pickLanes(Value vector, ArrayRef<int64_t> lanes) {
  return getWidth(vector) == 1 ? vector : shuffleLanes(*this, vector, vector, lanes);
}

Value KernelBuilder::select(Value condition, Value onTrue, Value onFalse) {
  Value operands[] = {condition, onTrue, onFalse};
  matchWidths(operands);
  return selectLanes(*this, operands[0], operands[1], operands[2]);
}

Values KernelBuilder::loop(const Index &begin, const Index &end, ValueRange initial,
                           function_ref<Values(const Index &, ValueRange)> body) {
  Index trips = end - begin;
  if (trips.getRange().max <= 0)
    return initial;
  if (trips == 1)
    return body(begin, initial);
  auto op = scf::ForOp::create(*this, emit(begin), emit(end), emit(1), initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  if (observer)
    observer->enterLoop(trips);
  inBlock(op.getBody(), [&] {
    Interval range{begin.getRange().min, (end - 1).getRange().max};
    Values next = body(indices.variable(range, op.getInductionVar()), op.getRegionIterArgs());
    ensure(ValueRange(next).getTypes() == initial.getTypes(), getLoc(),
           "a loop to keep the types that it carries");
    scf::YieldOp::create(*this, next);
  });
  if (observer)
    observer->leaveLoop();
  return op.getResults();
}

void KernelBuilder::loop(const Index &begin, const Index &end,
                         function_ref<void(const Index &)> body) {
  loop(begin, end, {}, [&](const Index &i, ValueRange) {
    body(i);
    return Values();
  });
}

Values KernelBuilder::sweep(ArrayRef<Index> shape, ValueRange initial,
                            function_ref<Values(ArrayRef<Index>, ValueRange)> body) {
  std::optional<int64_t> count = product(shape).getConstant();
  if (count && *count <= kMaxUnrolledPoints) {
    Values carried = initial;
    for (int64_t position = 0; position < *count; ++position)
      carried = body(delinearize(position, shape), carried);
    return carried;
  }
  return loop(0, shape.front(), initial, [&](const Index &i, ValueRange outer) {
    return sweep(shape.drop_front(), outer, [&](ArrayRef<Index> rest, ValueRange carried) {
      Indices point = {i};
      llvm::append_range(point, rest);
      return body(point, carried);
    });
  });
}

void KernelBuilder::tasks(const Index &count, function_ref<void(const Index &)> body) {
  if (count == 1)
    return body(0);
  note("tasks");
  if (observer)
    observer->addTasks(count);
  auto op = ParallelOp::create(*this, emit(count));
  Block &block = op.getRegion().emplaceBlock();
  Value task = block.addArgument(getI64Type(), getLoc());
  inBlock(&block, [&] {
    body(indices.counter(count, task));
    YieldOp::create(*this, ValueRange());
  });
}

void KernelBuilder::when(ArrayRef<Index> conditions, function_ref<void()> body) {
  if (llvm::any_of(conditions, [](const Index &c) { return c.getRange().max < 0; }))
    return;
  if (llvm::all_of(conditions, [](const Index &c) { return c.getRange().min >= 0; }))
    return body();
  when(emitConditions(conditions), body);
}

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  auto onTrue = [&] {
    body();
    return Values();
  };
  branch(condition, {}, onTrue, [] { return Values(); });
}

Values KernelBuilder::branch(Value condition, TypeRange types, function_ref<Values()> onTrue,
                             function_ref<Values()> onFalse) {
  auto op =
      scf::IfOp::create(*this, types, condition, /*addThenBlock=*/true, /*addElseBlock=*/true);
  inBlock(op.thenBlock(), [&] { scf::YieldOp::create(*this, onTrue()); });
  inBlock(op.elseBlock(), [&] { scf::YieldOp::create(*this, onFalse()); });
  return op.getResults();
}

Value KernelBuilder::scratch(const Index &bytes) {
  return ScratchOp::create(*this, LLVM::LLVMPointerType::get(getContext()),
                           getExtentMap(toExtent(bytes, getContext())));
}
