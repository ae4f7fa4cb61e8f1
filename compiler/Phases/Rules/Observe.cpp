#include "Phases/Rules/Observe.h"

#include "Core/Ops/Foreign.h"
#include "Phases/Rules/Races.h"
#include "Phases/Rules/Sizes.h"
#include "Phases/Rules/Trust.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;
using namespace mlir::transform;
using namespace tenon;

#define GET_OP_CLASSES
#include "Phases/Rules/Observe.cpp.inc"

namespace {
/// How the ops find the observer.
struct ObserverLink : TransformState::Extension {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ObserverLink)
  ObserverLink(TransformState &state, Observer *observer) : Extension(state), observer(observer) {}
  Observer *observer;
};

struct ObserveExtension : TransformDialectExtension<ObserveExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ObserveExtension)
  using Base::Base;
  void init() { registerTransformOps<ObserveOp, VisitOp>(); }
};
} // namespace

void tenon::registerObserveExtension(DialectRegistry &registry) {
  registry.addExtensions<ObserveExtension>();
}

DiagnosedSilenceableFailure ObserveOp::apply(TransformRewriter &, TransformResults &,
                                             TransformState &state) {
  auto *link = state.getExtension<ObserverLink>();
  if (!link)
    return emitDefiniteFailure("this op is for Tenon's own use");
  if (!getRule()) {
    return succeeded(link->observer->begin((*this)->getNextNode(), state))
               ? DiagnosedSilenceableFailure::success()
               : DiagnosedSilenceableFailure::definiteFailure();
  }
  Observer::Rule &rule = link->observer->rules[*getRule()];
  rule.hasRun = true;
  for (Value matches : getHandles())
    for (Operation *op : state.getPayloadOps(matches)) {
      rule.matches.emplace_back(op->getName(), op->getLoc());
      if (isa<BlockArgument>(matches))
        link->observer->visits.noteMatch(op);
    }
  return DiagnosedSilenceableFailure::success();
}

void ObserveOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  onlyReadsHandle(getHandlesMutable(), effects);
  onlyReadsPayload(effects);
}

DiagnosedSilenceableFailure VisitOp::apply(TransformRewriter &, TransformResults &,
                                           TransformState &state) {
  auto *link = state.getExtension<ObserverLink>();
  if (!link)
    return emitDefiniteFailure("this op is for Tenon's own use");
  Operation *owner = (*this)->getParentOp(), *program = state.getTopLevel();
  SmallVector<Operation *> ops;
  for (Value handle : getHandles())
    llvm::append_range(ops, state.getPayloadOps(handle));
  LogicalResult result = success();
  if (isa<ForeachOp>(owner))
    result = link->observer->visits.beginTrip(owner, ops, program);
  else if (getIsEnd())
    result = link->observer->visits.endAction(owner, program);
  else
    link->observer->visits.beginAction(owner);
  return succeeded(result) ? DiagnosedSilenceableFailure::success()
                           : DiagnosedSilenceableFailure::definiteFailure();
}

void VisitOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  onlyReadsHandle(getHandlesMutable(), effects);
  onlyReadsPayload(effects);
}

static bool isOpHandle(Value value) { return isa<TransformHandleTypeInterface>(value.getType()); }

static bool searches(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return (name.ends_with(".collect_matching") || name == "transform.structured.match" ||
          isa<SelectOp>(op)) &&
         op->getNumResults() != 0 && isOpHandle(op->getResult(0));
}

static void markVisits(ModuleOp script) {
  script.walk([](ForeachOp loop) {
    auto b = OpBuilder::atBlockBegin(&loop.getBody().front());
    VisitOp::create(b, loop.getLoc(),
                    llvm::filter_to_vector(ValueRange(loop.getBody().getArguments()), isOpHandle),
                    false);
  });
  SetVector<NamedSequenceOp> actions;
  script.walk([&](ForeachMatchOp each) {
    for (auto name : each.getActions().getAsRange<SymbolRefAttr>())
      if (auto action = SymbolTable::lookupNearestSymbolFrom<NamedSequenceOp>(each, name);
          action && !action.isExternal())
        actions.insert(action);
  });
  for (NamedSequenceOp action : actions) {
    auto b = OpBuilder::atBlockBegin(&action.getBody().front());
    VisitOp::create(b, action.getLoc(), ValueRange(), /*is_end=*/false);
    b.setInsertionPoint(action.getBody().front().getTerminator());
    VisitOp::create(b, action.getLoc(), ValueRange(), /*is_end=*/true);
  }
}

Observer::Observer(ModuleOp script, bool isTrusted) : isTrusted(isTrusted) {
  SmallVector<Operation *> steps;
  script.walk([&](TransformOpInterface op) {
    if (isa<NamedSequenceOp, SequenceOp, ForeachOp, AlternativesOp>(op->getParentOp()))
      steps.push_back(op);
  });

  OpBuilder b(script.getContext());
  auto addRule = [&](const Twine &name, Location location) {
    rules.push_back({name.str(), location});
    return b.getI64IntegerAttr(rules.size() - 1);
  };
  DenseMap<Operation *, IntegerAttr> matchers;
  // A matcher has matched its argument once it reaches its end.
  auto observeMatcher = [&](NamedSequenceOp matcher) {
    IntegerAttr &rule = matchers[matcher];
    if (!rule) {
      rule = addRule("@" + matcher.getSymName(), matcher.getLoc());
      Block &body = matcher.getBody().front();
      auto atEnd = OpBuilder::atBlockTerminator(&body);
      ObserveOp::create(atEnd, matcher.getLoc(), body.getArgument(0), rule);
    }
    return rule;
  };

  for (Operation *op : steps) {
    b.setInsertionPoint(op);
    if (auto each = dyn_cast<ForeachMatchOp>(op))
      for (auto name : each.getMatchers().getAsRange<SymbolRefAttr>()) {
        auto matcher = SymbolTable::lookupNearestSymbolFrom<NamedSequenceOp>(op, name);
        if (matcher && !matcher.isExternal() && isOpHandle(matcher.getArgument(0)))
          ObserveOp::create(b, op->getLoc(), ValueRange(), observeMatcher(matcher));
      }
    ObserveOp::create(b, op->getLoc(), op->getOperands(), IntegerAttr());
    // Patterns that undo each other would go on for ever.
    if (auto patterns = dyn_cast<ApplyPatternsOp>(op); patterns && !isTrusted) {
      constexpr uint64_t kMaxRewrites = 1 << 16, kMaxRounds = 16;
      patterns.setMaxNumRewrites(std::min(patterns.getMaxNumRewrites(), kMaxRewrites));
      patterns.setMaxIterations(std::clamp<uint64_t>(patterns.getMaxIterations(), 1, kMaxRounds));
    }
    // It can overwrite any attribute, and the ops after it count on a valid program.
    if (auto annotate = dyn_cast<AnnotateOp>(op)) {
      b.setInsertionPointAfter(op);
      VerifyOp::create(b, op->getLoc(), annotate.getTarget());
    }
    if (searches(op)) {
      b.setInsertionPointAfter(op);
      ObserveOp::create(b, op->getLoc(), op->getResult(0),
                        addRule(op->getName().getStringRef(), op->getLoc()));
    }
  }
  markVisits(script);
}

LogicalResult Observer::checkLastStep(Operation *program) {
  if (!std::exchange(hasScheduled, false))
    return success();
  auto check = [&](Operation *op) {
    if (op == program || !isForeign(op))
      return WalkResult::advance();
    if (!isTrusted)
      program->setAttr(kConfinedAttrName, UnitAttr::get(op->getContext()));
    return (isTrusted || succeeded(checkUntrustedPayload(op, *step))) && succeeded(checkRaces(op))
               ? WalkResult::skip()
               : WalkResult::interrupt();
  };
  return failure(program->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

LogicalResult Observer::begin(Operation *next, TransformState &state) {
  if (failed(checkLastStep(state.getTopLevel())))
    return failure();
  step = next->getLoc();
  hasScheduled = schedules(next);
  if (isa<ForeachOp>(next))
    for (Value handle : llvm::make_filter_range(next->getOperands(), isOpHandle))
      visits.beginLoop(next, llvm::to_vector(state.getPayloadOps(handle)));
  // Sequences that each use the next twice take exponential time.
  constexpr int64_t kMaxSteps = 1 << 22;
  if (!isTrusted && ++stepCount > kMaxSteps)
    return refuseUntrusted(*step, "the rules take over " + Twine(kMaxSteps) + " steps");
  return success(succeeded(checkSizes(next, state)) &&
                 (isTrusted || succeeded(checkUntrustedStep(next, state))));
}

LogicalResult Observer::run(TransformOpInterface entry, ModuleOp program) {
  if (failed(applyTransforms(
          program, entry, {}, TransformOptions(), /*enforceToplevelTransformOp=*/false,
          [this](TransformState &state) { state.addExtension<ObserverLink>(this); })) ||
      failed(checkLastStep(program)))
    return failure();
  step.reset();
  return success();
}
