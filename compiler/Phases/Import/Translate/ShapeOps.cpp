// The shape dialect, and assertions. A constraint is checked where it stands, so its witness is
// true.
#include "Core/Extents/StaticForms.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Import/Translate/Translator.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using enum ComparisonDirection;
using Values = Translator::Values;

/// Merges the operands, which are shapes, dimension by dimension from the last. Only one of lower
/// rank than another may lack a dimension.
static FailureOr<Values> merge(Translator &b, function_ref<Value(Value, Value)> mergeSizes) {
  Values merged;
  for (Value operand : b.op->getOperands()) {
    FailureOr<Values> shape = b.split(operand);
    if (failed(shape))
      return failure();
    size_t common = std::min(merged.size(), shape->size());
    merged.insert(merged.begin(), shape->begin(), shape->end() - common);
    for (auto [size, other] : llvm::zip_equal(MutableArrayRef(merged).take_back(common),
                                              ArrayRef(*shape).take_back(common)))
      size = mergeSizes(size, other);
  }
  return merged;
}

/// Calls `constrain` with a condition under which two sizes broadcast, unless they always do.
static FailureOr<Values> broadcast(Translator &b,
                                   function_ref<void(Value, Value, Value)> constrain) {
  return merge(b, [&](Value x, Value y) {
    std::optional<Dims> first = matchSizes(x), second = matchSizes(y);
    if (x == y || second == Dims{1} || (first && first == second))
      return x;
    if (first == Dims{1})
      return y;
    Value isUnit = b.test(x, EQ, 1), either = b.apply<OrOp>(isUnit, b.test(y, EQ, 1));
    constrain(b.apply<OrOp>(either, b.tensors.compare(EQ, x, y)), x, y);
    return first ? x : second ? y : b.apply<SelectOp>(isUnit, y, x);
  });
}

static Value requireBroadcast(Translator &b) {
  FailureOr<Values> shape = broadcast(b, [&](Value fits, Value x, Value y) {
    b.require(fits, "the sizes {0} and {1} do not broadcast: expected equal ones, or a 1", {x, y})
        ->setDiscardableAttr(kBroadcastsAttrName, b.builder.getUnitAttr());
  });
  return failed(shape) ? nullptr : b.join(*shape);
}

static Value isBroadcastable(Translator &b) {
  Value all = b.truth(true);
  auto add = [&](Value fits, Value, Value) { all = b.apply<AndOp>(all, fits); };
  return failed(broadcast(b, add)) ? nullptr : all;
}

static bool haveOneRank(Translator &b) { return llvm::all_equal(b.op->getOperandTypes()); }

static Value areEqual(Translator &b) {
  Value all = b.truth(haveOneRank(b));
  auto add = [&](Value x, Value y) {
    all = b.apply<AndOp>(all, b.tensors.compare(EQ, x, y));
    return x;
  };
  return failed(merge(b, add)) ? nullptr : all;
}

static Value requireEqual(Translator &b) {
  auto require = [&](Value x, Value y) {
    b.require(b.tensors.compare(EQ, x, y), "the sizes {0} and {1} differ; expected equal ones",
              {x, y});
    return x;
  };
  if (failed(merge(b, require)))
    return nullptr;
  if (!haveOneRank(b))
    b.require(b.truth(false), "two shapes differ in rank; expected equal ones");
  return b.truth(true);
}

static Value requireOperand(Translator &b) {
  b.require(b.getOperand(0), b.op->getAttrOfType<StringAttr>("msg"));
  return b.truth(true);
}

static Value countElements(Translator &b) {
  FailureOr<Values> shape = b.split(b.getOperand(0));
  return failed(shape) ? nullptr : b.multiply(*shape);
}

static Value concatenate(Translator &b) {
  FailureOr<Values> head = b.split(b.getOperand(0)), tail = b.split(b.getOperand(1));
  if (failed(head) || failed(tail))
    return nullptr;
  head->append(*tail);
  return b.join(*head);
}

static Value getExtent(Translator &b) {
  return failed(b.split(b.getOperand(0))) ? nullptr : b.extract(b.getOperand(0), b.getOperand(1));
}

template <typename Op>
static Value combine(Translator &b) {
  return b.apply<Op>(b.getOperand(0), b.getOperand(1));
}

void addShapeOps(Translations &table) {
  for (StringRef name : {"shape.from_extent_tensor", "shape.index_to_size", "shape.size_to_index",
                         "shape.to_extent_tensor"})
    table[name] = [](Translator &b) { return b.getOperand(0); };
  table["shape.any"] = [](Translator &b) {
    return b.op->getNumOperands() ? b.getOperand(0) : b.fail("without operands");
  };
  table["shape.add"] = combine<AddOp>;
  table["shape.max"] = combine<MaxOp>;
  table["shape.min"] = combine<MinOp>;
  table["shape.mul"] = combine<MulOp>;
  table["shape.broadcast"] = requireBroadcast;
  table["shape.concat"] = concatenate;
  table["shape.const_shape"] = [](Translator &b) {
    auto sizes = b.op->getAttrOfType<DenseIntElementsAttr>("shape");
    return b.tensors.constant(sizes.bitcast(b.builder.getI64Type()));
  };
  table["shape.const_size"] = translateConstant;
  table["shape.from_extents"] = [](Translator &b) { return b.join(b.op->getOperands()); };
  table["shape.get_extent"] = getExtent;
  table["shape.is_broadcastable"] = isBroadcastable;
  table["shape.num_elements"] = countElements;
  table["shape.rank"] = [](Translator &b) {
    FailureOr<Values> shape = b.split(b.getOperand(0));
    return failed(shape) ? nullptr : b.index(shape->size());
  };
  table["shape.shape_eq"] = areEqual;
  table["shape.shape_of"] = [](Translator &b) { return b.join(b.getShape(b.getOperand(0))); };

  table["shape.assuming_all"] = [](Translator &b) { return b.truth(true); };
  table["shape.const_witness"] = [](Translator &b) {
    b.require(b.truth(b.op->getAttrOfType<BoolAttr>("passing").getValue()),
              "the program has a constraint that never holds");
    return b.truth(true);
  };
  table["shape.cstr_broadcastable"] = [](Translator &b) {
    return requireBroadcast(b) ? b.truth(true) : nullptr;
  };
  table["shape.cstr_eq"] = requireEqual;
  table["shape.cstr_require"] = table["cf.assert"] = requireOperand;
}

} // namespace tenon
