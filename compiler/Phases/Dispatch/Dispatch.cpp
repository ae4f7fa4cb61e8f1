#include "Core/Extents/StaticForms.h"
#include "Core/Ops/Locations.h"
#include "Core/Ops/Tuples.h"
#include "Core/Registry/Driver.h"
#include "Core/Registry/KernelRecord.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Dispatch/Claims.h"
#include "Phases/Dispatch/Passes.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_OFFERNAMEDOPSPASS
#define GEN_PASS_DEF_REFUSEUNCLAIMEDPASS
#include "Phases/Dispatch/Passes.h.inc"

/// On a custom call that nobody took: the notes for its error, should it turn out to be live.
constexpr StringLiteral kUnclaimedNotes = "tenon.unclaimed";

/// Whether a later phase knows what the call means.
static bool isBuiltin(stablehlo::CustomCallOp call) {
  return call.getCallTargetName() == "shape_assertion" || hasStaticForm(call);
}

static llvm::StringSet<> getPublicFunctions(ModuleOp module) {
  llvm::StringSet<> names;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      names.insert(function.getName());
  return names;
}

static bool wasRewrittenByUser(const NamedOp &op) {
  return op.handledBy && (op.handledBy->kind == Claimant::Kind::Handler ||
                          op.handledBy->kind == Claimant::Kind::Plugin);
}

namespace {
class OfferNamedOpsPass : public impl::OfferNamedOpsPassBase<OfferNamedOpsPass> {
public:
  OfferNamedOpsPass(const ShippedHandlers &shipped, const DispatchOptions &options)
      : shipped(shipped), claims(options.claims ? *options.claims : Claims(shipped)),
        options(options) {
    kernels = options.kernels;
    plugins = options.plugins;
  }

  void getDependentDialects(DialectRegistry &dialects) const override {
    dialects
        .insert<stablehlo::StablehloDialect, chlo::ChloDialect, func::FuncDialect, TenonDialect>();
    claims.registerDependentDialects(dialects);
  }

  LogicalResult initialize(MLIRContext *context) override {
    if (kernels.empty() && plugins.empty())
      return success();
    if (llvm::Error error = gatherNamedClaims())
      return emitError(UnknownLoc::get(context), toString(std::move(error)));
    DialectRegistry dialects;
    claims.registerDependentDialects(dialects);
    context->appendDialectRegistry(dialects);
    for (StringRef name : dialects.getDialectNames())
      context->getOrLoadDialect(name);
    return success();
  }

  void runOnOperation() override {
    // Their positions would be given out a second time.
    if (usesRecordedKernels(getOperation())) {
      emitError(getOperation().getLoc(), "the program's native calls have been dispatched already");
      return signalPassFailure();
    }
    spreadTupleResults();
    llvm::StringSet<> entries = getPublicFunctions(getOperation());
    DispatchReport unread;
    DispatchReport &report = options.report ? *options.report : unread;
    LogicalResult result =
        offerReachableOps(getOperation(), [&](Operation *op, PatternRewriter &rewriter) {
          return dispatch(op, rewriter, report.ops.emplace_back());
        });
    recordKernels(getOperation());
    // MLIR makes a new function public, and only entries may be.
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!entries.contains(function.getName()))
        function.setPrivate();
    if (succeeded(result) && !options.rehearse)
      llvm::append_range(report.warnings, claims.findIdleKernels(report.ops));
    // The later phases count on valid IR.
    if (failed(result) ||
        (llvm::any_of(report.ops, wasRewrittenByUser) && failed(verify(getOperation()))))
      signalPassFailure();
  }

private:
  /// The shipped handlers take calls as JAX writes them. The user's see what the model has.
  void spreadTupleResults() {
    SmallVector<stablehlo::CustomCallOp> calls;
    getOperation().walk([&](stablehlo::CustomCallOp call) {
      if (llvm::any_of(call.getResultTypes(), llvm::IsaPred<TupleType>) &&
          claims.isOnlyShipped(call))
        calls.push_back(call);
    });
    llvm::for_each(calls, spreadResults);
  }

  llvm::Error gatherNamedClaims() {
    named = std::make_shared<CompileOptions>();
    llvm::append_range(named->plugins, *plugins);
    for (StringRef text : *kernels)
      if (llvm::Error error = NativeKernelSpec::parse(text).moveInto(named->kernels.emplace_back()))
        return error;
    return Claims::gather(*named, shipped).moveInto(claims);
  }

  Outcome dispatch(Operation *op, PatternRewriter &rewriter, NamedOp &record) {
    auto [name, version] = getKey(op);
    record = {name, version, options.report ? Places(op->getLoc(), options.source).str() : ""};
    if (options.rehearse && claims.covers(op))
      return Outcome::Declined;
    if (Outcome outcome = claims.offer(op, rewriter, record); outcome != Outcome::Declined)
      return outcome;
    if (auto composite = dyn_cast<stablehlo::CompositeOp>(op)) {
      record.handledBy = {Claimant::Kind::Decomposition, composite.getDecomposition().str()};
      decompose(composite, rewriter);
      return Outcome::Rewritten;
    }
    if (isBuiltin(cast<stablehlo::CustomCallOp>(op)))
      record.handledBy = {Claimant::Kind::Builtin};
    else
      op->setDiscardableAttr(kUnclaimedNotes, explain(record, rewriter));
    return Outcome::Declined;
  }

  ArrayAttr explain(const NamedOp &record, Builder &b) const {
    SmallVector<Attribute> notes;
    for (const auto &[claimant, reason] : record.declines)
      notes.push_back(b.getStringAttr("the " + claimant.str() + " declined: " + reason));
    // The target's handler and the portable one may check the same things.
    notes.erase(llvm::unique(notes), notes.end());
    if (std::string near = notes.empty() ? claims.suggest(record.name) : ""; !near.empty())
      notes.push_back(b.getStringAttr("did you mean " + near + "?"));
    return b.getArrayAttr(notes);
  }

  /// What the pass's own options name, which `claims` then refers to.
  std::shared_ptr<CompileOptions> named;
  ShippedHandlers shipped;
  Claims claims;
  DispatchOptions options;
};

struct RefuseUnclaimedPass : impl::RefuseUnclaimedPassBase<RefuseUnclaimedPass> {
  using Base::Base;

  static bool isCertain(stablehlo::CustomCallOp call) {
    return call->hasAttr(kUnclaimedNotes) && !call->getParentOfType<stablehlo::IfOp>() &&
           !call->getParentOfType<stablehlo::CaseOp>();
  }

  void runOnOperation() override {
    WalkResult result = getOperation()->walk([&](stablehlo::CustomCallOp call) -> WalkResult {
      if (isBuiltin(call) || (onlyCertain && !isCertain(call)))
        return success();
      StringRef name = call.getCallTargetName();
      InFlightDiagnostic error = emitError(call.getLoc());
      error << "custom call '" << name << "' is not supported: no kernel or handler takes it";
      if (auto notes = call->getAttrOfType<ArrayAttr>(kUnclaimedNotes))
        for (Attribute note : notes)
          if (auto text = dyn_cast<StringAttr>(note))
            error.attachNote() << text.getValue();
      error.attachNote() << "register a kernel with --kernel " << name
                         << "=LIB.so:SYMBOL (kernels= in Python), or a handler with --plugin "
                            "LIB.so or in Python";
      return error;
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

std::unique_ptr<Pass> createOfferNamedOpsPass(const ShippedHandlers &shipped,
                                              const DispatchOptions &options) {
  return std::make_unique<OfferNamedOpsPass>(shipped, options);
}

} // namespace tenon
