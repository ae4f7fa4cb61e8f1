#include "Core/Linalg/Linalg.h"
#include "Core/Rewrites/WidenSums.h"
#include "Phases/Rules/Actions/Ops.h"

using namespace mlir;

namespace tenon::actions {

DiagnosedSilenceableFailure ToLinalgOp::apply(transform::TransformRewriter &rewriter,
                                              transform::TransformResults &results,
                                              transform::TransformState &state) {
  SetVector<Operation *> ops(llvm::from_range, state.getPayloadOps(getTarget()));
  for (Operation *op : ops)
    if (std::string obstacle = findLinalgObstacle(op); !obstacle.empty())
      return refuse(*this, op, "it " + obstacle);

  SmallVector<Operation *> converted;
  for (Operation *op : ops) {
    widenSums(op);
    FailureOr<SmallVector<Operation *>> made = convertToLinalg(rewriter, op);
    if (failed(made))
      return emitDefiniteFailure() << "cannot convert '" << op->getName() << "' to linalg";
    llvm::append_range(converted, *made);
  }
  results.set(cast<OpResult>(getConverted()), converted);
  return DiagnosedSilenceableFailure::success();
}

void ToLinalgOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::consumesHandle(getTargetMutable(), effects);
  transform::producesHandle(getOperation()->getOpResults(), effects);
  transform::modifiesPayload(effects);
}

} // namespace tenon::actions
