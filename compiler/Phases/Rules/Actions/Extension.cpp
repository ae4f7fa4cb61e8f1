#include "Phases/Rules/Actions/Extension.h"

#include "Phases/Rules/Actions/Ops.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#define GET_OP_CLASSES
#include "Phases/Rules/Actions/Ops.cpp.inc"

using namespace mlir;

namespace tenon::actions {

DiagnosedSilenceableFailure refuse(Operation *action, Operation *op, const Twine &reason) {
  DiagnosedSilenceableFailure refusal = emitSilenceableFailure(action->getLoc());
  refusal << action->getName().getStringRef() << " cannot take this '"
          << op->getName().getStringRef() << "': " << reason;
  refusal.attachNote(op->getLoc()) << "the op is here";
  return refusal;
}

namespace {
struct ActionsExtension : transform::TransformDialectExtension<ActionsExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ActionsExtension)

  ActionsExtension() {
    declareDependentDialect<stablehlo::StablehloDialect>();
    declareGeneratedDialect<func::FuncDialect>();
    registerTransformOps<ToCompositeOp, KeepUnfusedOp, SetTileSizesOp, ToLinalgOp>();
  }
};
} // namespace

} // namespace tenon::actions

void tenon::registerActionsExtension(DialectRegistry &registry) {
  registry.addExtensions<actions::ActionsExtension>();
}
