// Upstream's IRDL verifiers need the definitions loaded as dialects, report each failure, and keep
// what a failed alternative has bound. This is a search instead: each choice forks the attempt.
#include "Phases/Rules/Matching/Matcher.h"

#include "Phases/Rules/Matching/Constraints.h"
#include "Phases/Rules/Matching/Definitions.h"
#include "Phases/Rules/Matching/Parameters.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon::matching {
namespace {

/// A constraint variable, in one use of the definition that holds it.
using Variable = std::pair<Value, int64_t>;

struct Attempt {
  /// The values that variables have yet to accept. An attribute that the op lacks is null.
  SmallVector<std::pair<Variable, Attribute>> goals;
  DenseMap<Variable, Attribute> bound;

  bool require(ValueRange constraints, ArrayRef<Attribute> values, int64_t use = 0) {
    for (auto [constraint, value] : llvm::zip(constraints, values))
      goals.push_back({{constraint, use}, value});
    return constraints.size() == values.size();
  }
};

SmallVector<Attribute> asAttributes(TypeRange types) {
  return llvm::map_to_vector(types, [](Type type) -> Attribute { return TypeAttr::get(type); });
}

/// Whether `value` is, or lists, an extent that is known only at run time.
bool isUnknown(Attribute value) {
  if (auto list = dyn_cast_if_present<DenseI64ArrayAttr>(value))
    return ShapedType::isDynamicShape(list.asArrayRef());
  auto number = dyn_cast_if_present<IntegerAttr>(value);
  return number && number.getType().isSignlessInteger(64) && ShapedType::isDynamic(number.getInt());
}

std::optional<SmallVector<Attribute>> getMembers(Attribute value) {
  Builder b(value.getContext());
  if (auto list = dyn_cast<DenseI64ArrayAttr>(value))
    value = b.getI64ArrayAttr(list.asArrayRef());
  else if (auto flags = dyn_cast<DenseBoolArrayAttr>(value))
    value = b.getBoolArrayAttr(flags.asArrayRef());
  auto array = dyn_cast<ArrayAttr>(value);
  return array ? std::optional(llvm::to_vector(array)) : std::nullopt;
}

bool isWithinBounds(IntegerOp bounds, Attribute value) {
  auto number = dyn_cast<IntegerAttr>(value);
  if (!number || isa<BoolAttr>(value) || isUnknown(value))
    return false;
  auto compareWith = [&](IntegerAttr bound) {
    return APSInt::compareValues(APSInt(number.getValue(), number.getType().isUnsignedInteger()),
                                 APSInt::get(bound.getInt()));
  };
  IntegerAttr least = bounds.getAtLeastAttr(), most = bounds.getAtMostAttr();
  return (!least || compareWith(least) >= 0) && (!most || compareWith(most) <= 0);
}

Attribute getAttribute(Operation *op, StringAttr name) {
  if (Attribute value = op->getAttr(name))
    return value;
  // A property need not be an attribute, but can be shown as one.
  auto properties = dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute());
  return properties ? properties.get(name) : Attribute();
}

class Search {
public:
  FailureOr<bool> run(Operation *op, Operation *definition) {
    Attempt first;
    if (!requireAttributes(first, op, getPart<irdl::AttributesOp>(definition)) ||
        !requireRegions(first, op, getPart<irdl::RegionsOp>(definition)))
      return false;
    pending.push_back(std::move(first));
    requireGroups(op, getPart<irdl::OperandsOp>(definition), op->getOperandTypes(),
                  "operandSegmentSizes");
    requireGroups(op, getPart<irdl::ResultsOp>(definition), op->getResultTypes(),
                  "resultSegmentSizes");
    while (!pending.empty() && steps <= kMaxSteps)
      if (pursue(pending.pop_back_val()))
        return true;
    if (steps > kMaxSteps)
      return failure();
    return false;
  }

private:
  static bool requireAttributes(Attempt &attempt, Operation *op, irdl::AttributesOp wanted) {
    if (!wanted)
      return true;
    SmallVector<Attribute> values;
    for (auto name : wanted.getAttributeValueNames().getAsRange<StringAttr>())
      values.push_back(getAttribute(op, name));
    return attempt.require(wanted.getAttributeValues(), values);
  }

  static bool requireRegions(Attempt &attempt, Operation *op, irdl::RegionsOp wanted) {
    return !wanted ||
           llvm::all_of_zip(wanted.getArgs(), op->getRegions(), [&](Value value, Region &region) {
             auto constraint = value.getDefiningOp<irdl::RegionOp>();
             std::optional<uint32_t> blocks = constraint.getNumberOfBlocks();
             return (!blocks || *blocks == region.getBlocks().size()) &&
                    (!constraint.getConstrainedArguments() ||
                     attempt.require(constraint.getEntryBlockArgs(),
                                     asAttributes(ValueRange(region.getArguments()).getTypes())));
           });
  }

  /// Forks each attempt for every way to share `types` out among the groups of `wanted`.
  template <typename GroupsOp>
  void requireGroups(Operation *op, GroupsOp wanted, TypeRange types, StringRef segmentsName) {
    if (!wanted)
      return;
    auto segments = op->getAttrOfType<DenseI32ArrayAttr>(segmentsName);
    bool hasSegments = segments && segments.size() == wanted.getArgs().size();
    SmallVector<std::pair<Attempt, size_t>> begun;
    for (Attempt &attempt : std::exchange(pending, {}))
      begun.emplace_back(std::move(attempt), 0);
    for (auto [group, constraint] : llvm::enumerate(wanted.getArgs())) {
      irdl::Variadicity kind = wanted.getVariadicityAttr().getValue()[group].getValue();
      bool isLast = group + 1 == wanted.getArgs().size();
      for (auto &[attempt, begin] : std::exchange(begun, {})) {
        TypeRange rest = types.drop_front(begin);
        size_t most = kind == irdl::Variadicity::variadic ? rest.size() : !rest.empty();
        // A group has one variable, so its types are all the same.
        for (size_t count = kind == irdl::Variadicity::single;
             count <= most && (count < 2 || rest[count - 1] == rest[0]); ++count) {
          if ((hasSegments && count != segments[group]) || (isLast && count != rest.size()) ||
              ++steps > kMaxSteps)
            continue;
          begun.emplace_back(attempt, begin + count);
          if (count > 0)
            begun.back().first.require(constraint, TypeAttr::get(rest[0]));
        }
      }
    }
    for (auto &[attempt, end] : begun)
      if (end == types.size())
        pending.push_back(std::move(attempt));
  }

  bool pursue(Attempt attempt) {
    while (!attempt.goals.empty()) {
      auto [variable, value] = attempt.goals.pop_back_val();
      if (++steps > kMaxSteps)
        return false;
      auto [earlier, isNew] = attempt.bound.try_emplace(variable, value);
      // Two run-time extents may differ.
      if (isNew ? !expand(attempt, variable, value) : earlier->second != value || isUnknown(value))
        return false;
    }
    return true;
  }

  /// Checks `value` against the constraint itself, and makes goals of the constraint's operands.
  bool expand(Attempt &attempt, Variable variable, Attribute value) {
    int64_t use = variable.second;
    Operation *constraint = variable.first.getDefiningOp();
    if (!value && !isa<AbsentOp, irdl::AnyOfOp, irdl::AllOfOp>(constraint))
      return false;
    return llvm::TypeSwitch<Operation *, bool>(constraint)
        .Case([&](AbsentOp) { return !value; })
        .Case([&](irdl::AnyOp) { return true; })
        .Case([&](irdl::IsOp op) { return op.getExpected() == value; })
        .Case([&](IntegerOp op) { return isWithinBounds(op, value); })
        .Case([&](irdl::AllOfOp op) {
          return attempt.require(op.getArgs(), SmallVector<Attribute>(op.getNumOperands(), value),
                                 use);
        })
        .Case([&](irdl::AnyOfOp op) {
          for (Value alternative : llvm::reverse(op.getArgs()))
            pending.emplace_back(attempt).require(alternative, value, use);
          // The forks carry on in its place.
          return false;
        })
        .Case([&](irdl::BaseOp op) {
          return op.getBaseName() ? *op.getBaseName() == getBaseName(value)
                                  : requireDefinition(attempt, op, value);
        })
        .Case([&](irdl::ParametricOp op) {
          return requireDefinition(attempt, op, value) &&
                 (op.getArgs().empty() || attempt.require(op.getArgs(), getParameters(value), use));
        })
        .Case([&](ListOp op) {
          std::optional<SmallVector<Attribute>> members = getMembers(value);
          return members && attempt.require(op.getMembers(), *members, use);
        })
        .Case([&](TensorOp op) { return requireTensor(attempt, op, value, use); })
        .DefaultUnreachable("the verifier allows no other constraint");
  }

  bool requireDefinition(Attempt &attempt, Operation *constraint, Attribute value) {
    Operation *definition = getReferencedDefinition(constraint);
    auto parameters = getPart<irdl::ParametersOp>(definition);
    return getBaseName(value) == getDescribedName(definition) &&
           (!parameters || parameters.getArgs().empty() ||
            attempt.require(parameters.getArgs(), getParameters(value), ++uses));
  }

  static bool requireTensor(Attempt &attempt, TensorOp op, Attribute value, int64_t use) {
    auto type = dyn_cast<TypeAttr>(value);
    auto tensor = type ? dyn_cast<RankedTensorType>(type.getValue()) : nullptr;
    if (!tensor)
      return false;
    Builder b(op.getContext());
    int64_t size = tensor.hasStaticShape() ? tensor.getNumElements() : ShapedType::kDynamic;
    std::pair<Value, Attribute> parts[] = {
        {op.getElement(), TypeAttr::get(tensor.getElementType())},
        {op.getShape(), b.getDenseI64ArrayAttr(tensor.getShape())},
        {op.getRank(), b.getI64IntegerAttr(tensor.getRank())},
        {op.getSize(), b.getI64IntegerAttr(size)}};
    for (auto &[constraint, part] : parts)
      if (constraint)
        attempt.require(constraint, part, use);
    return true;
  }

  SmallVector<Attempt, 1> pending;
  int64_t steps = 0, uses = 0;
};

} // namespace

FailureOr<bool> satisfies(Operation *op, Operation *definition) {
  return Search().run(op, definition);
}

} // namespace tenon::matching
