#include "Phases/Simplify/Loops/Counting.h"

#include "Core/Ops/LoopMarks.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Products and sums of two numbers below this cannot overflow.
static constexpr int64_t kLimit = INT32_MAX;

static bool isModest(int64_t number) { return -kLimit <= number && number <= kLimit; }

static bool fits(int64_t number, Type integer) {
  unsigned bits = integer.getIntOrFloatBitWidth();
  return isModest(number) && (isUnsigned(integer) ? number >= 0 && llvm::isUIntN(bits, number)
                                                  : llvm::isIntN(bits, number));
}

static std::optional<int64_t> getModestConstant(Value value) {
  std::optional<APInt> integer = getSplatInteger(value);
  if (!integer || !isModest(toInt64(*integer, getElementType(value))))
    return std::nullopt;
  return toInt64(*integer, getElementType(value));
}

/// A carry that starts at a constant, and to which each trip adds a constant.
static std::optional<Progression> getInduction(WhileOp loop, unsigned carry) {
  Value argument = loop.getBody().getArgument(carry);
  Operation *next = getTerminator(loop.getBody())->getOperand(carry).getDefiningOp();
  if (!isa_and_present<AddOp, SubtractOp>(next) || getRank(argument) != 0)
    return std::nullopt;
  bool isSecond = isa<AddOp>(next) && next->getOperand(1) == argument;
  std::optional<int64_t> first = getModestConstant(loop->getOperand(carry));
  std::optional<int64_t> step = getModestConstant(next->getOperand(!isSecond));
  if (next->getOperand(isSecond) != argument || !first || !step)
    return std::nullopt;
  return Progression{*first, isa<AddOp>(next) ? *step : -*step};
}

std::optional<CountedLoop> CountedLoop::of(WhileOp loop) {
  auto compare = getTerminator(loop.getCond())->getOperand(0).getDefiningOp<CompareOp>();
  if (!compare || compare.getComparisonDirection() != ComparisonDirection::LT ||
      !llvm::all_of(llvm::make_pointer_range(loop.getCond().front()), isMemoryEffectFree))
    return std::nullopt;
  auto counter = dyn_cast<BlockArgument>(compare.getLhs());
  if (!counter || counter.getParentRegion() != &loop.getCond())
    return std::nullopt;
  std::optional<Progression> values = getInduction(loop, counter.getArgNumber());
  std::optional<int64_t> limit = getModestConstant(compare.getRhs());
  if (!values || !limit || values->step <= 0)
    return std::nullopt;
  CountedLoop counted;
  counted.loop = loop;
  counted.trips =
      std::max<int64_t>(0, llvm::divideCeilSigned(*limit - values->first, values->step));
  if (!isModest(counted.trips) || !fits(values->at(counted.trips), getElementType(counter)))
    return std::nullopt;
  return counted;
}

std::optional<Progression> CountedLoop::derive(Value value) {
  if (std::optional<int64_t> constant = getModestConstant(value))
    return Progression{*constant, 0};
  if (auto argument = dyn_cast<BlockArgument>(value))
    return argument.getParentRegion() == &loop.getBody()
               ? getInduction(loop, argument.getArgNumber())
               : std::nullopt;
  Operation *op = value.getDefiningOp();
  if (isDefinedOutside(value, loop) ||
      !isa<AddOp, SubtractOp, MulOp, ConvertOp, stablehlo::ReshapeOp>(op))
    return std::nullopt;
  std::optional<Progression> a = getProgression(op->getOperand(0));
  if (!a || op->getNumOperands() == 1)
    return a;
  std::optional<Progression> b = getProgression(op->getOperand(1));
  if (!b || (isa<MulOp>(op) && a->step != 0 && b->step != 0))
    return std::nullopt;
  if (isa<MulOp>(op))
    return Progression{a->first * b->first, a->first * b->step + a->step * b->first};
  int64_t sign = isa<AddOp>(op) ? 1 : -1;
  return Progression{a->first + sign * b->first, a->step + sign * b->step};
}

std::optional<Progression> CountedLoop::getProgression(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || !type.hasStaticShape() || type.getNumElements() != 1 ||
      !isa<IntegerType>(type.getElementType()))
    return std::nullopt;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  std::optional<Progression> values = derive(value);
  if (values && !(isModest(values->step) && fits(values->first, type.getElementType()) &&
                  fits(values->at(trips - 1), type.getElementType())))
    values.reset();
  return known[value] = values;
}

std::optional<Walk> CountedLoop::getWalk(Operation *op) {
  bool updates = isa<DynamicUpdateSliceOp>(op);
  Value whole = op->getOperand(0), window = updates ? op->getOperand(1) : op->getResult(0);
  if (!isStatic(whole) || !isStatic(window))
    return std::nullopt;
  Walk walk{-1, false, {}};
  for (auto [dim, start, extent, size] : llvm::enumerate(
           op->getOperands().drop_front(updates ? 2 : 1), getSizes(whole), getSizes(window))) {
    std::optional<Progression> values = size == extent ? Progression{0, 0} : getProgression(start);
    if (!values)
      return std::nullopt;
    int64_t lowest = std::min(values->first, values->at(trips - 1));
    walk.starts.push_back(std::clamp<int64_t>(lowest, 0, extent - size));
    if (values->step == 0)
      continue;
    if (walk.dim >= 0 || std::abs(values->step) != 1 || size != 1 || lowest < 0 ||
        lowest + trips > extent)
      return std::nullopt;
    walk.dim = dim;
    walk.isBackward = values->step < 0;
  }
  return walk.dim < 0 ? std::nullopt : std::optional(walk);
}

SmallVector<StackedOutput> CountedLoop::getStackedOutputs() {
  SmallVector<StackedOutput> outputs;
  for (auto [carry, next] : llvm::enumerate(getTerminator(loop.getBody())->getOperands())) {
    auto update = next.getDefiningOp<DynamicUpdateSliceOp>();
    Value argument = loop.getBody().getArgument(carry);
    if (!update || update.getOperand() != argument || !argument.hasOneUse() || !next.hasOneUse() ||
        !loop.getCond().getArgument(carry).use_empty())
      continue;
    if (std::optional<Walk> walk = getWalk(update))
      outputs.push_back({update, unsigned(carry), *walk,
                         getType(update.getUpdate()).getNumElements() * trips ==
                             getType(argument).getNumElements()});
  }
  return outputs;
}

static bool holds(ComparisonDirection direction, int64_t difference) {
  switch (direction) {
  case ComparisonDirection::EQ:
    return difference == 0;
  case ComparisonDirection::NE:
    return difference != 0;
  case ComparisonDirection::GE:
    return difference >= 0;
  case ComparisonDirection::GT:
    return difference > 0;
  case ComparisonDirection::LE:
    return difference <= 0;
  case ComparisonDirection::LT:
    return difference < 0;
  }
  llvm_unreachable("there are six directions");
}

bool CountedLoop::foldComparisons() {
  bool changed = false;
  OpBuilder builder(loop);
  loop.getBody().walk([&](Operation *op) {
    // What is chosen may be the operand of a later comparison.
    if (auto select = dyn_cast<SelectOp>(op))
      if (std::optional<APInt> test = getSplatInteger(select.getPred()))
        select.replaceAllUsesWith(test->isZero() ? select.getOnFalse() : select.getOnTrue());
    auto compare = dyn_cast<CompareOp>(op);
    std::optional<Progression> a = compare ? getProgression(compare.getLhs()) : std::nullopt;
    std::optional<Progression> b = a ? getProgression(compare.getRhs()) : std::nullopt;
    if (!b)
      return;
    auto [low, high] = std::minmax({a->first - b->first, a->at(trips - 1) - b->at(trips - 1)});
    auto holdsAt = [&](int64_t at) { return holds(compare.getComparisonDirection(), at); };
    if (holdsAt(low) != holdsAt(high) || holdsAt(low) != holdsAt(std::clamp<int64_t>(0, low, high)))
      return;
    compare.replaceAllUsesWith(TensorBuilder(builder, op).splatLike(compare, holdsAt(low)));
    changed = true;
  });
  return changed;
}

bool mayMakeTrips(WhileOp loop, int64_t trips) {
  std::optional<CountedLoop> counted = CountedLoop::of(loop);
  return !counted || counted->trips >= trips;
}

Value markOverwriting(Value updated) {
  if (auto update = updated.getDefiningOp<DynamicUpdateSliceOp>())
    update->setDiscardableAttr(kOverwritesAttrName, UnitAttr::get(update.getContext()));
  return updated;
}

} // namespace tenon
