#include "Core/Registry/Offer.h"

#include <thread>

using namespace mlir;
using namespace tenon;

namespace {
/// While it lives, notes a handler's reason for declining and whether it emits an error.
class Witness final : public RewriterBase::ForwardingListener {
public:
  explicit Witness(PatternRewriter &rewriter)
      : ForwardingListener(rewriter.getListener()), rewriter(rewriter),
        outerListener(rewriter.getListener()),
        diagnostics(rewriter.getContext(), [this,
                                            thread = std::this_thread::get_id()](Diagnostic &d) {
          if (d.getSeverity() == DiagnosticSeverity::Error && std::this_thread::get_id() == thread)
            sawError = true;
          return failure();
        }) {
    rewriter.setListener(this);
  }
  ~Witness() override { rewriter.setListener(outerListener); }

  std::string reason = "it gave no reason";
  bool sawError = false;

private:
  void notifyMatchFailure(Location loc, function_ref<void(Diagnostic &)> explain) override {
    Diagnostic diagnostic(loc, DiagnosticSeverity::Remark);
    explain(diagnostic);
    reason = diagnostic.str();
    ForwardingListener::notifyMatchFailure(loc, explain);
  }

  PatternRewriter &rewriter;
  OpBuilder::Listener *outerListener;
  ScopedDiagnosticHandler diagnostics;
};
} // namespace

TargetRegistry::Key tenon::getKey(Operation *op) {
  if (auto composite = dyn_cast<stablehlo::CompositeOp>(op))
    return {composite.getName().str(), static_cast<int32_t>(composite.getVersion())};
  return {cast<stablehlo::CustomCallOp>(op).getCallTargetName().str()};
}

Answer tenon::ask(PatternRewriter &rewriter, function_ref<LogicalResult()> handler) {
  Witness witness(rewriter);
  LogicalResult result = handler();
  if (witness.sawError)
    return {Outcome::Failed};
  return succeeded(result) ? Answer{Outcome::Rewritten}
                           : Answer{Outcome::Declined, {witness.reason}};
}

Answer tenon::offer(Operation *op, const TargetRegistry &registry, PatternRewriter &rewriter) {
  Answer total{Outcome::Declined};
  auto askNext = [&](const auto *handler, auto typedOp) {
    if (!handler || total.outcome != Outcome::Declined)
      return;
    Answer answer = ask(rewriter, [&] { return (*handler)(typedOp, rewriter); });
    total.outcome = answer.outcome;
    total.reasons.append(answer.reasons);
  };
  auto [name, version] = getKey(op);
  if (auto call = dyn_cast<stablehlo::CustomCallOp>(op)) {
    askNext(registry.lookupCustomCall(name), call);
    askNext(registry.lookupLowering(name), call);
  } else {
    askNext(registry.lookupComposite(name, *version), cast<stablehlo::CompositeOp>(op));
  }
  return total;
}
