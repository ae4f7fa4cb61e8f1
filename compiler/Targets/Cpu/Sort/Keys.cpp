#include "Targets/Cpu/Sort/Keys.h"

#include "Core/Scalar/ElementOps.h"
#include "Core/Scalar/Lanes.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::sorting {
using namespace stablehlo;

using ValuePairs = DenseSet<std::pair<Value, Value>>;

/// Whether `right` is computed from the right-hand elements as `left` is from the left-hand ones.
static bool isMirror(Value left, Value right, ValuePairs &known) {
  if (!known.insert({left, right}).second)
    return true;
  Operation *a = left.getDefiningOp(), *b = right.getDefiningOp();
  if (!a && !b) {
    unsigned number = cast<BlockArgument>(left).getArgNumber();
    return number % 2 == 0 && cast<BlockArgument>(right).getArgNumber() == number + 1;
  }
  return a && b && a->getName() == b->getName() && left.getType() == right.getType() &&
         a->getPropertiesAsAttribute() == b->getPropertiesAsAttribute() &&
         llvm::equal(a->getOperands(), b->getOperands(),
                     [&](Value x, Value y) { return isMirror(x, y, known); });
}

static bool isMirror(Value left, Value right) {
  ValuePairs known;
  return isMirror(left, right, known);
}

static bool comparesTotally(CompareOp op, bool ignoresNaNs) {
  Type element = getElementTypeOrSelf(op.getLhs());
  // The narrower floats do not all have a sign and a magnitude.
  if (auto real = dyn_cast<FloatType>(element))
    return real.getWidth() >= 16 &&
           (ignoresNaNs || op.getCompareType() == ComparisonType::TOTALORDER);
  return isa<IntegerType>(element);
}

static std::optional<Key> matchKey(CompareOp op, bool ignoresNaNs) {
  if (!op || !comparesTotally(op, ignoresNaNs))
    return std::nullopt;
  bool isGreater = op.getComparisonDirection() == ComparisonDirection::GT;
  if (!isGreater && op.getComparisonDirection() != ComparisonDirection::LT)
    return std::nullopt;
  if (isMirror(op.getLhs(), op.getRhs()))
    return Key{op.getLhs(), isGreater};
  if (isMirror(op.getRhs(), op.getLhs()))
    return Key{op.getLhs(), !isGreater};
  return std::nullopt;
}

static SmallVector<Key> matchKeys(Region &comparator, bool ignoresNaNs) {
  SmallVector<Key> keys;
  Value rest = comparator.front().getTerminator()->getOperand(0);
  // a < b || (a == b && rest)
  while (auto either = rest.getDefiningOp<OrOp>()) {
    auto decides = either.getLhs().getDefiningOp<CompareOp>();
    auto both = either.getRhs().getDefiningOp<AndOp>();
    auto ties = both ? both.getLhs().getDefiningOp<CompareOp>() : nullptr;
    std::optional<Key> key = matchKey(decides, ignoresNaNs);
    if (!key || !ties || ties.getComparisonDirection() != ComparisonDirection::EQ ||
        !comparesTotally(ties, ignoresNaNs) ||
        !llvm::equal(ties.getOperands(), decides.getOperands()))
      return {};
    keys.push_back(*key);
    rest = both.getRhs();
  }
  std::optional<Key> last = matchKey(rest.getDefiningOp<CompareOp>(), ignoresNaNs);
  if (!last)
    return {};
  keys.push_back(*last);
  return keys;
}

SmallVector<Key> findKeys(Region &comparator) {
  return matchKeys(comparator, /*ignoresNaNs=*/false);
}

bool hasKeysButForNaNs(Region &comparator) {
  return !matchKeys(comparator, /*ignoresNaNs=*/true).empty();
}

unsigned Key::getBits() const { return getElementTypeOrSelf(value).getIntOrFloatBitWidth(); }

static Value evaluate(ImplicitLocOpBuilder &b, Value value, ValueRange elements, IRMapping &known) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return elements[argument.getArgNumber() / 2];
  if (auto constant = value.getDefiningOp<stablehlo::ConstantOp>())
    return splatLanes(b,
                      emitElementConstant(b, constant.getValue().getValues<Attribute>()[0],
                                          getElementTypeOrSelf(value)),
                      getWidth(elements.front()));
  if (!known.contains(value)) {
    Operation *op = value.getDefiningOp();
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return evaluate(b, operand, elements, known); });
    known.map(value, emitElementOp(b, op, operands));
  }
  return known.lookup(value);
}

Value Key::emit(ImplicitLocOpBuilder &b, ValueRange elements) const {
  IRMapping known;
  Value key = evaluate(b, value, elements, known);
  Type element = getElementTypeOrSelf(value), integer = b.getIntegerType(getBits());
  int64_t width = getWidth(key);
  auto constant = [&](const APInt &bits) -> Value {
    return splatLanes(b, arith::ConstantOp::create(b, b.getIntegerAttr(integer, bits)), width);
  };
  Value flips =
      constant(element.isUnsignedInteger() || element.isInteger(1) ? APInt::getZero(getBits())
                                                                   : APInt::getSignMask(getBits()));
  if (isa<FloatType>(element)) {
    // A negative number is the smaller for a larger magnitude.
    key = arith::BitcastOp::create(b, getVectorType(integer, width), key);
    Value isNegative = arith::ShRSIOp::create(b, key, constant(APInt(getBits(), getBits() - 1)));
    flips = arith::OrIOp::create(b, flips, isNegative);
  }
  if (isDescending)
    flips = arith::XOrIOp::create(b, flips, constant(APInt::getAllOnes(getBits())));
  key = arith::XOrIOp::create(b, key, flips);
  return getBits() == 64 ? key
                         : arith::ExtUIOp::create(b, getVectorType(b.getI64Type(), width), key);
}

int64_t countBits(ArrayRef<Key> keys) {
  return llvm::sum_of(llvm::map_range(keys, std::mem_fn(&Key::getBits)));
}

Value emitPackedKeys(ImplicitLocOpBuilder &b, ArrayRef<Key> keys, ValueRange elements) {
  Value packed = keys.front().emit(b, elements);
  for (const Key &key : keys.drop_front()) {
    Value bits =
        splatLanes(b, arith::ConstantIntOp::create(b, key.getBits(), 64), getWidth(packed));
    packed = arith::ShLIOp::create(b, packed, bits);
    packed = arith::OrIOp::create(b, packed, key.emit(b, elements));
  }
  return packed;
}

} // namespace tenon::sorting
