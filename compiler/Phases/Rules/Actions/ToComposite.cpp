#include "Core/Ops/Effects.h"
#include "Phases/Rules/Actions/Ops.h"
#include "Phases/Rules/Matching/Parameters.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace tenon::actions {
namespace {

using Outcome = DiagnosedSilenceableFailure;

/// The uses of outside values by `op`: its operands, and then those in its regions.
SmallVector<OpOperand *> getUses(Operation *op) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getOpOperands()));
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) { uses.push_back(use); });
  return uses;
}

/// Dimension numbers become dictionaries, which a kernel can take.
Attribute makePlain(Attribute value) {
  SmallVector<StringRef> names = matching::getParameterNames(matching::getBaseName(value));
  if (names.empty() || isa<TypeAttr>(value))
    return value;
  NamedAttrList fields;
  for (auto [name, field] : llvm::zip_equal(names, matching::getParameters(value)))
    fields.append(name, field);
  return fields.getDictionary(value.getContext());
}

/// The ops that become one composite. Their order decides that of its operands and results.
class Wrapper {
public:
  Wrapper(ToCompositeOp action, ArrayRef<Operation *> ops)
      : action(action), members(llvm::from_range, ops), inBlockOrder(ops) {}

  /// Changes nothing.
  Outcome plan() {
    for (auto step : {&Wrapper::checkMembers, &Wrapper::checkConnected, &Wrapper::findFollowers,
                      &Wrapper::collectAttributes})
      if (Outcome outcome = (this->*step)(); !outcome.succeeded())
        return outcome;
    return Outcome::success();
  }

  Operation *wrap(RewriterBase &rewriter, SymbolTableCollection &symbols) {
    Operation *last = inBlockOrder.back();
    Location loc = members.front()->getLoc();
    auto function = func::FuncOp::create(loc, action.getName(), rewriter.getFunctionType({}, {}));
    function.setPrivate();
    // Were it further on, `transform.foreach_match` would come to it and wrap its ops again.
    SymbolTable &table = symbols.getSymbolTable(SymbolTable::getNearestSymbolTable(last));
    table.insert(function,
                 table.getOp()->getRegion(0).findAncestorOpInRegion(*last)->getIterator());
    Block *body = function.addEntryBlock();
    SmallVector<Value> inputs = redirectInputs(*body), outputs = findOutputs();
    function.setType(
        rewriter.getFunctionType(body->getArgumentTypes(), ValueRange(outputs).getTypes()));

    rewriter.setInsertionPointAfter(last);
    auto composite = stablehlo::CompositeOp::create(
        rewriter, loc, ValueRange(outputs).getTypes(), inputs, action.getName(),
        attributes.getDictionary(action.getContext()), function.getName(),
        action.getVersion().value_or(0));
    for (Operation *op : llvm::reverse(followers))
      rewriter.moveOpAfter(op, composite);
    for (auto [output, result] : llvm::zip_equal(outputs, composite.getResults()))
      rewriter.replaceUsesWithIf(output, result, [&](OpOperand &use) { return !isInside(use); });
    for (Operation *op : inBlockOrder)
      rewriter.moveOpBefore(op, body, body->end());
    rewriter.setInsertionPointToEnd(body);
    func::ReturnOp::create(rewriter, loc, outputs);
    return composite;
  }

private:
  bool isInside(OpOperand &use) const {
    return members.contains(members.front()->getBlock()->findAncestorOpInBlock(*use.getOwner()));
  }

  Outcome checkMembers() {
    for (Operation *op : members) {
      if (!op->getParentOfType<func::FuncOp>() || op->hasTrait<OpTrait::IsTerminator>())
        return refuse(action, op, "expected an op that computes, inside a function");
      if (op->getBlock() != members.front()->getBlock())
        return refuse(action, op, "it is not in the same block as the rest of the group");
      SmallVector<Type> types(op->getResultTypes());
      for (OpOperand *use : getUses(op))
        types.push_back(use->get().getType());
      if (!llvm::all_of(types, stablehlo::detail::isValueType))
        return refuse(action, op, "a composite takes only ranked tensors, tokens and tuples");
    }
    llvm::sort(inBlockOrder, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    return Outcome::success();
  }

  Outcome checkConnected() {
    llvm::EquivalenceClasses<Operation *> parts;
    for (Operation *op : members)
      for (OpOperand *use : getUses(op))
        if (Operation *producer = use->get().getDefiningOp(); members.contains(producer))
          parts.unionSets(producer, op);
    for (Operation *op : members)
      if (!parts.isEquivalent(op, members.front()))
        return refuse(action, op,
                      "the group is not connected: no chain of results joins this op "
                      "to the first");
    return Outcome::success();
  }

  /// The composite stands where the last member did, so what waits for an earlier one moves down.
  Outcome findFollowers() {
    bool membersHaveEffects = false, followersHaveEffects = false;
    auto reads = [](Operation *op, const SetVector<Operation *> &producers) {
      return llvm::any_of(getUses(op), [&](OpOperand *use) {
        return producers.contains(use->get().getDefiningOp());
      });
    };
    for (Operation &op : llvm::make_range(inBlockOrder.front()->getIterator(),
                                          std::next(inBlockOrder.back()->getIterator()))) {
      bool effects = hasEffects(&op);
      bool waits = reads(&op, followers) || (effects && followersHaveEffects);
      if (members.contains(&op)) {
        if (waits)
          return refuse(action, &op,
                        "the group is not convex: this op waits for one outside it, "
                        "which waits for the group");
        membersHaveEffects |= effects;
      } else if (waits || reads(&op, members) || (effects && membersHaveEffects)) {
        followers.insert(&op);
        followersHaveEffects |= effects;
      }
    }
    return Outcome::success();
  }

  Outcome collectAttributes() {
    attributes = action.getWithAttr();
    if (!action.getCopying())
      return Outcome::success();
    for (StringRef name : action.getCopyingAttr().getAsValueRange<StringAttr>()) {
      SetVector<Attribute> values;
      for (Operation *op : members)
        if (Attribute value = op->getAttr(name))
          values.insert(value);
      if (values.size() != 1)
        return refuse(action, members.front(),
                      "expected one value of '" + name + "' to copy, but found " +
                          Twine(values.size()));
      attributes.set(name, makePlain(values.front()));
    }
    return Outcome::success();
  }

  /// Makes the members read from arguments of `body`, and returns what to pass for those. A
  /// kernel's signature is fixed, so an operand is passed even if it repeats another.
  SmallVector<Value> redirectInputs(Block &body) {
    SmallVector<Value> inputs;
    auto pass = [&](Value value) {
      inputs.push_back(value);
      return body.addArgument(value.getType(), value.getLoc());
    };
    SmallVector<OpOperand *> captures;
    for (Operation *op : members)
      for (OpOperand *use : getUses(op)) {
        if (members.contains(use->get().getDefiningOp()))
          continue;
        if (use->getOwner() == op)
          use->set(pass(use->get()));
        else
          captures.push_back(use);
      }
    IRMapping passed;
    for (OpOperand *use : captures) {
      if (!passed.contains(use->get()))
        passed.map(use->get(), pass(use->get()));
      use->set(passed.lookup(use->get()));
    }
    return inputs;
  }

  SmallVector<Value> findOutputs() const {
    SmallVector<Value> outputs;
    for (Operation *op : members)
      for (Value result : op->getResults())
        if (result.use_empty() ||
            !llvm::all_of(result.getUses(), [&](OpOperand &use) { return isInside(use); }))
          outputs.push_back(result);
    return outputs;
  }

  ToCompositeOp action;
  SetVector<Operation *> members, followers;
  SmallVector<Operation *> inBlockOrder;
  NamedAttrList attributes;
};

} // namespace

LogicalResult ToCompositeOp::verify() {
  if (getCopying() && getWith())
    for (auto name : getCopyingAttr().getAsRange<StringAttr>())
      if (getWithAttr().contains(name))
        return emitOpError("both sets and copies the attribute ") << name;
  OpBuilder b(getContext());
  OwningOpRef<stablehlo::CompositeOp> sample = stablehlo::CompositeOp::create(
      b, getLoc(), TypeRange(), ValueRange(), getName(), getWithAttr(), getName());
  return sample->verify();
}

DiagnosedSilenceableFailure ToCompositeOp::apply(transform::TransformRewriter &rewriter,
                                                 transform::TransformResults &results,
                                                 transform::TransformState &state) {
  SetVector<Operation *> ops(llvm::from_range, state.getPayloadOps(getTarget()));
  std::vector<Wrapper> wrappers;
  for (size_t first = 0, count = getGroup() ? ops.size() : 1; first < ops.size(); first += count)
    if (Outcome outcome =
            wrappers.emplace_back(*this, ops.getArrayRef().slice(first, count)).plan();
        !outcome.succeeded())
      return outcome;

  SymbolTableCollection symbols;
  SmallVector<Operation *> composites;
  for (Wrapper &wrapper : wrappers)
    composites.push_back(wrapper.wrap(rewriter, symbols));
  results.set(cast<OpResult>(getComposites()), composites);
  return Outcome::success();
}

void ToCompositeOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::consumesHandle(getTargetMutable(), effects);
  transform::producesHandle(getOperation()->getOpResults(), effects);
  transform::modifiesPayload(effects);
}

} // namespace tenon::actions
