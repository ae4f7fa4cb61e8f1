#include "Codegen/Kernel/Choices.h"

#include "Core/Index/Trace.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;

/// A vector that straddles loads from each source, if there are no more than this.
static constexpr size_t kMaxMaskedSources = 4;

bool tenon::hasMovingBounds(IndexContext &context, ArrayRef<Source> sources) {
  bool moves = false;
  for (const Source &source : sources)
    for (const Index &condition : source.conditions) {
      if (condition.getWidth() == 1)
        continue;
      Index lanes = context.lanes(condition.getWidth());
      std::optional<int64_t> stride = condition.getStride(lanes);
      if (!stride)
        return false;
      moves |= !(condition - lanes * *stride).getConstant();
    }
  return moves;
}

namespace {
class Chooser {
public:
  Chooser(Evaluator &b, Type element, int64_t width)
      : b(b), element(element), width(width), lanes(b.indices.lanes(width)),
        type(getVectorType(getScalarType(element), width)) {}

  Value run(ArrayRef<Source> sources, function_ref<Value(const Index &)> evaluateLane) {
    Values found = findWhole(sources);
    auto straddle = [&] {
      Value masked = loadMasked(sources);
      return Values{masked ? masked : fillLanes(evaluateLane)};
    };
    return b.branch(found[1], type, [&] { return Values{found[0]}; }, straddle).front();
  }

private:
  enum Lanes { Any, All };

  /// Whether each of `conditions` holds in any lane, or in all.
  Value test(ArrayRef<Index> conditions, Lanes where) {
    return b.emitConditions(llvm::map_to_vector<4>(conditions, [&](const Index &condition) {
      bool rises = *condition.getStride(lanes) > 0;
      return condition.substitute(lanes, rises == (where == All) ? 0 : width - 1);
    }));
  }

  Value emitZeros() { return b.splat(b.convert(b.emit(0), b.getI64Type(), element), width); }

  /// The vector if one of `sources` has all of it, and whether one does.
  Values findWhole(ArrayRef<Source> sources) {
    Type types[] = {type, b.getI1Type()};
    if (sources.size() > 1) {
      ArrayRef<Source> front = sources.take_front(sources.size() / 2);
      return b.branch(
          test(front.back().conditions, Any), types, [&] { return findWhole(front); },
          [&] { return findWhole(sources.drop_front(front.size())); });
    }
    const Source &source = sources.front();
    Value isWhole = test(source.conditions, All);
    auto read = [&] {
      return Values{b.splat(b.evaluate(source.tensor, source.index), width), isWhole};
    };
    if (source.conditions.empty())
      return read();
    return b.branch(isWhole, types, read, [&] { return Values{emitZeros(), isWhole}; });
  }

  /// Null unless each source is padding or a run of memory.
  Value loadMasked(ArrayRef<Source> sources) {
    if (sources.size() > kMaxMaskedSources || !b.hasMaskedLoads(element))
      return nullptr;
    SmallVector<std::optional<Evaluator::Address>> addresses;
    for (const Source &source : sources) {
      auto &address = addresses.emplace_back();
      if (source.index.empty())
        continue;
      address = b.locate(source.tensor, source.index);
      if (!address || address->offset.getStride(lanes) != 1)
        return nullptr;
    }
    Value result;
    for (size_t number : llvm::reverse(llvm::seq(sources.size()))) {
      Value holds = b.splat(b.emitConditions(sources[number].conditions), width), value;
      if (const auto &address = addresses[number]) {
        Value isMeant = holds;
        if (number > 0)
          isMeant = arith::XOrIOp::create(
              b, holds, b.splat(b.emitConditions(sources[number - 1].conditions), width));
        value = b.loadWhere(isMeant, address->pointer, address->offset - lanes, element);
      } else {
        value = b.evaluate(sources[number].tensor, {});
      }
      result = result ? b.select(holds, value, result) : value;
    }
    return result;
  }

  /// A loop, since this is rare and its code should be short.
  Value fillLanes(function_ref<Value(const Index &)> evaluateLane) {
    auto narrow = [&](const Index &index) {
      return b.splat(b.convert(b.emit(index), b.getI64Type(), b.getI32Type()), width);
    };
    auto fill = [&](const Index &lane, ValueRange vector) {
      Value isHere =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, narrow(lanes), narrow(lane));
      return Values{b.select(isHere, evaluateLane(lane), vector.front())};
    };
    return b.loop(0, b.activeLanes.value_or(width), emitZeros(), fill).front();
  }

  Evaluator &b;
  Type element;
  int64_t width;
  Index lanes;
  Type type;
};
} // namespace

Value tenon::chooseAtRunTime(Evaluator &b, ArrayRef<Source> sources, int64_t width,
                             function_ref<Value(const Index &)> evaluateLane) {
  return Chooser(b, getElementTypeOrSelf(sources.front().tensor), width).run(sources, evaluateLane);
}

const Atom *tenon::findSlowQuotient(const Index &index, const Index &variable) {
  const Atom *found = nullptr;
  index.walk([&](const Atom &atom) {
    if (atom.kind != Atom::Quotient || atom.operands[1].dependsOn(variable))
      return;
    int64_t stride = std::abs(atom.operands[0].getStride(variable).value_or(0));
    if (stride != 0 && estimate(atom.operands[1]) > double(kSlowQuotientSteps) * stride)
      found = &atom;
  });
  return found;
}

/// A slow quotient that `sources` bring in, and that does not cancel on the way to memory.
static const Atom *findNewQuotient(Evaluator &b, ArrayRef<Index> index, ArrayRef<Source> sources) {
  const Atom *found = nullptr;
  if (int64_t width = getWidth(index); width > 1)
    for (const Index &coordinate : sources.front().index)
      found = found ? found : findSlowQuotient(coordinate, b.indices.lanes(width));
  auto hasIt = [&](const Index &other) { return other.dependsOn(Index(found)); };
  if (!found || llvm::any_of(index, hasIt))
    return nullptr;
  // Lanes that stand at known places need no test.
  const Index &dividend = found->operands[0];
  if (dividend.substitute(b.indices.lanes(found->width), 0).getConstant() &&
      found->operands[1].getConstant())
    return nullptr;
  Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
  trace.read(sources.front());
  return llvm::any_of(trace.computed, hasIt) ? found : nullptr;
}

Value tenon::readAcrossQuotient(Evaluator &b, ArrayRef<Index> index, ArrayRef<Source> sources,
                                function_ref<Value(ArrayRef<Source>)> readShared,
                                function_ref<Value()> readAny) {
  const Atom *atom = findNewQuotient(b, index, sources);
  if (!atom)
    return readAny();
  int64_t width = atom->width;
  Index quotient(atom), lanes = b.indices.lanes(width);
  Index first = quotient.substitute(lanes, 0), last = quotient.substitute(lanes, width - 1);
  SmallVector<Source, 2> shared(sources);
  for (Source &source : shared)
    for (Index &part : llvm::concat<Index>(source.index, source.conditions))
      part = part.substitute(quotient, first);
  Value isShared = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, b.emit(first), b.emit(last));
  Type element = getElementTypeOrSelf(sources.front().tensor);
  auto readRare = [&] {
    // What is rare does not count in the kernel's report.
    llvm::SaveAndRestore<Observer *> unseen(b.observer, nullptr);
    return Values{b.splat(readAny(), width)};
  };
  return b
      .branch(
          isShared, getVectorType(getScalarType(element), width),
          [&] { return Values{b.splat(readShared(shared), width)}; }, readRare)
      .front();
}
