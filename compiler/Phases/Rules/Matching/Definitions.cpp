#include "Phases/Rules/Matching/Definitions.h"

#include "Phases/Rules/Matching/Constraints.h"
#include "Phases/Rules/Matching/Parameters.h"

#include "mlir/Dialect/IRDL/IRDLSymbols.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace tenon::matching {

std::string getDescribedName(Operation *definition) {
  StringRef sigil = isa<irdl::TypeOp>(definition)        ? "!"
                    : isa<irdl::AttributeOp>(definition) ? "#"
                                                         : "";
  return (sigil + SymbolTable::getSymbolName(definition->getParentOp()).getValue() + "." +
          SymbolTable::getSymbolName(definition).getValue())
      .str();
}

Operation *getReferencedDefinition(Operation *constraint) {
  SymbolRefAttr name;
  if (auto base = dyn_cast<irdl::BaseOp>(constraint))
    name = base.getBaseRefAttr();
  else if (auto parametric = dyn_cast<irdl::ParametricOp>(constraint))
    name = parametric.getBaseType();
  return name ? irdl::lookupSymbolNearDialect(constraint, name) : nullptr;
}

static size_t countParameters(Operation *definition) {
  auto parameters = getPart<irdl::ParametersOp>(definition);
  return parameters ? parameters.getArgs().size() : 0;
}

static LogicalResult verifyConstraint(Operation *op) {
  if (isa<irdl::CPredOp>(op))
    return op->emitOpError("is C++, which a rule cannot run");
  if (!isa<irdl::IsOp, irdl::AnyOp, irdl::AnyOfOp, irdl::AllOfOp, irdl::BaseOp, irdl::ParametricOp,
           irdl::RegionOp, irdl::OperandsOp, irdl::ResultsOp, irdl::AttributesOp, irdl::RegionsOp,
           irdl::ParametersOp, TensorOp, ListOp, IntegerOp, AbsentOp>(op))
    return op->emitOpError("cannot be part of a definition; expected an IRDL constraint");
  if (Operation *definition = getReferencedDefinition(op);
      definition && isa<irdl::ParametricOp>(op) &&
      op->getNumOperands() != countParameters(definition))
    return op->emitOpError("has ")
           << op->getNumOperands() << " parameters, but the definition of '"
           << getDescribedName(definition) << "' has " << countParameters(definition);
  return success();
}

LogicalResult verifyDefinitions(Block &body) {
  for (Operation &dialect : body) {
    if (!isa<irdl::DialectOp>(dialect))
      return dialect.emitOpError("cannot be in the body of a match; expected 'irdl.dialect'");
    for (Operation &definition : dialect.getRegion(0).getOps()) {
      if (!isa<irdl::OperationOp, irdl::TypeOp, irdl::AttributeOp>(definition))
        return definition.emitOpError("cannot be in a dialect; expected 'irdl.operation', "
                                      "'irdl.type' or 'irdl.attribute'");
      for (Operation &op : definition.getRegion(0).getOps())
        if (failed(verifyConstraint(&op)))
          return failure();
    }
  }
  return success();
}

static void suggestOperation(InFlightDiagnostic &error, StringRef name, MLIRContext *context) {
  constexpr unsigned kMaxTypos = 3;
  StringRef nearest;
  unsigned least = kMaxTypos + 1;
  for (RegisteredOperationName known : context->getRegisteredOperations())
    if (unsigned distance = name.edit_distance(known.getStringRef()); distance < least)
      nearest = known.getStringRef(), least = distance;
  if (!nearest.empty())
    error << "; did you mean '" << nearest << "'?";
}

/// `spelled` is as getDescribedName gives it.
static LogicalResult checkName(Operation *user, StringRef spelled) {
  MLIRContext *context = user->getContext();
  StringRef name = spelled;
  bool isType = name.consume_front("!"), isAttribute = !isType && name.consume_front("#");
  if (isType        ? AbstractType::lookup(name, context).has_value()
      : isAttribute ? AbstractAttribute::lookup(name, context).has_value()
                    : context->isOperationRegistered(name))
    return success();

  StringRef prefix = name.split('.').first;
  Dialect *dialect = context->getLoadedDialect(prefix);
  if (dialect ? !isType && !isAttribute && dialect->allowsUnknownOperations()
              : context->allowsUnregisteredDialects() ||
                    llvm::is_contained(context->getAvailableDialects(), prefix))
    return success();
  InFlightDiagnostic error = emitError(user->getLoc()) << "there is no ";
  error << (isType ? "type" : isAttribute ? "attribute" : "op") << " named '" << spelled << "'";
  if (!isType && !isAttribute)
    suggestOperation(error, name, context);
  return error;
}

static LogicalResult checkParameters(Operation *definition) {
  std::string name = getDescribedName(definition);
  SmallVector<StringRef> known = getParameterNames(name);
  size_t count = countParameters(definition);
  Dialect *dialect = definition->getContext()->getLoadedDialect(
      SymbolTable::getSymbolName(definition->getParentOp()));
  // What was loaded from IRDL carries its parameters with it.
  if (count == 0 || count == known.size() || isa_and_present<DynamicDialect>(dialect))
    return success();
  if (known.empty())
    return emitError(definition->getLoc())
           << "the parameters of '" << name << "' cannot be matched; match all of it with irdl.is";
  return emitError(definition->getLoc()) << "'" << name << "' has the parameters ("
                                         << llvm::join(known, ", ") << "), but found " << count;
}

LogicalResult checkNames(Operation *definition) {
  SetVector<Operation *> reached;
  reached.insert(definition);
  for (size_t i = 0; i < reached.size(); ++i) {
    if (failed(checkName(reached[i], getDescribedName(reached[i]))) ||
        failed(checkParameters(reached[i])))
      return failure();
    for (Operation &op : reached[i]->getRegion(0).getOps()) {
      if (Operation *other = getReferencedDefinition(&op))
        reached.insert(other);
      else if (auto base = dyn_cast<irdl::BaseOp>(op);
               base && failed(checkName(base, *base.getBaseName())))
        return failure();
    }
  }
  return success();
}

} // namespace tenon::matching
