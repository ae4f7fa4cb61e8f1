#include "Phases/Rules/Matching/Constraints.h"
#include "Phases/Rules/Matching/Definitions.h"
#include "Phases/Rules/Matching/Extension.h"
#include "Phases/Rules/Matching/Matcher.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "llvm/ADT/StringMap.h"

#define GET_OP_CLASSES
#include "Phases/Rules/Matching/Ops.h.inc"

#define GET_OP_CLASSES
#include "Phases/Rules/Matching/Ops.cpp.inc"

using namespace mlir;

namespace tenon::matching {

/// The `irdl.operation`s that `op` matches with.
static SmallVector<Operation *> getChosenDefinitions(CollectMatchingOp op) {
  SmallVector<Operation *> chosen;
  Operation *only = op.getOnly() ? SymbolTable::lookupSymbolIn(op, op.getOnlyAttr()) : nullptr;
  op.getBody().walk([&](irdl::OperationOp definition) {
    if (!op.getOnly() || definition == only)
      chosen.push_back(definition);
  });
  return chosen;
}

LogicalResult CollectMatchingOp::verify() {
  if (!getBody().hasOneBlock())
    return emitOpError("expects a body of one block, with an 'irdl.dialect' in it");
  // Upstream's op has one, which stands for the candidate. IRDL's ops cannot use it.
  Block::BlockArgListType arguments = getBody().getArguments();
  if (arguments.size() > 1 || !llvm::all_of(ValueRange(arguments).getTypes(),
                                            llvm::IsaPred<transform::TransformHandleTypeInterface>))
    return emitOpError("expects a body with no argument, or with one handle to an op");
  return success();
}

LogicalResult CollectMatchingOp::verifyRegions() {
  if (failed(verifyDefinitions(getBody().front())))
    return failure();
  if (!getChosenDefinitions(*this).empty())
    return success();
  if (getOnly())
    return emitOpError("picks ") << getOnlyAttr() << ", which is no 'irdl.operation' in its body; "
                                 << "expected @dialect::@operation";
  return emitOpError("expects at least one 'irdl.operation' in its body");
}

DiagnosedSilenceableFailure CollectMatchingOp::apply(transform::TransformRewriter &,
                                                     transform::TransformResults &results,
                                                     transform::TransformState &state) {
  llvm::StringMap<Operation *> definitions;
  for (Operation *definition : getChosenDefinitions(*this)) {
    if (failed(checkNames(definition)))
      return DiagnosedSilenceableFailure::definiteFailure();
    definitions[getDescribedName(definition)] = definition;
  }

  SetVector<Operation *> matched;
  auto consider = [&](Operation *op) -> WalkResult {
    Operation *definition = definitions.lookup(op->getName().getStringRef());
    FailureOr<bool> isMatch = definition ? satisfies(op, definition) : FailureOr<bool>(false);
    if (failed(isMatch))
      return mlir::emitError(definition->getLoc())
             << "this definition has too many alternatives; the limit is " << kMaxSteps
             << " steps for each op";
    if (*isMatch)
      matched.insert(op);
    return success();
  };
  for (Operation *root : state.getPayloadOps(getRoot()))
    if (root->walk(consider).wasInterrupted())
      return DiagnosedSilenceableFailure::definiteFailure();
  results.set(cast<OpResult>(getMatched()), matched.getArrayRef());
  return DiagnosedSilenceableFailure::success();
}

void CollectMatchingOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::onlyReadsHandle(getRootMutable(), effects);
  transform::producesHandle(getOperation()->getOpResults(), effects);
  transform::onlyReadsPayload(effects);
}

namespace {
struct MatchingExtension : transform::TransformDialectExtension<MatchingExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MatchingExtension)

  MatchingExtension() {
    declareDependentDialect<TenonIrdlDialect>();
    registerTransformOps<CollectMatchingOp>();
  }
};
} // namespace

} // namespace tenon::matching

void tenon::registerMatchingExtension(DialectRegistry &registry) {
  registry.insert<irdl::IRDLDialect, matching::TenonIrdlDialect>();
  registry.addExtensions<matching::MatchingExtension>();
}
