#include "Base/Support/Files.h"
#include "Core/Canonical/Canonicalization.h"
#include "Core/Ops/Foreign.h"
#include "Core/Ops/Locations.h"
#include "Phases/Rules/Messages.h"
#include "Phases/Rules/Observe.h"
#include "Phases/Rules/Rules.h"
#include "Phases/Rules/Script.h"
#include "tenon/Options.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;

using Entries = SmallVector<std::pair<StringAttr, FunctionType>>;

static Entries getEntries(ModuleOp program) {
  Entries entries;
  for (auto function : program.getOps<func::FuncOp>())
    if (function.isPublic())
      entries.emplace_back(function.getNameAttr(), function.getFunctionType());
  return entries;
}

/// The later phases count on what this checks.
static LogicalResult checkPayload(ModuleOp program, const Entries &entries) {
  if (failed(verify(program)))
    return failure();
  if (getEntries(program) != entries)
    return emitError(program.getLoc(), "the rules changed the program's entry function");
  auto check = [](Operation *op) {
    return WalkResult(isForeign(op) ? checkForeignOp(op, "a rule") : success());
  };
  return failure(program.getBody()->walk(check).wasInterrupted());
}

namespace {
/// One file, applied to the program.
class Application {
public:
  Application(const RulesFile &file, const RulesOptions &options, ModuleOp program,
              DispatchReport &report)
      : file(file), options(options), program(program), report(report),
        messages(file.name, options.source, report),
        whole(FileLineColLoc::get(program.getContext(), file.name, 1, 1)) {}

  LogicalResult run() {
    {
      ScopedDiagnosticHandler handler(program.getContext(), [&](Diagnostic &diagnostic) {
        messages.take(diagnostic, observer ? observer->step.value_or(whole) : whole);
      });
      if (succeeded(apply()))
        return success();
      // Some of upstream's ops fail without a word.
      emitError(UnknownLoc::get(program.getContext()), "this step failed, and gave no reason");
    }
    messages.emitError(*program.getContext());
    return failure();
  }

  /// As `run`, but the diagnostics go to the context's handlers as they are.
  LogicalResult apply() {
    FailureOr<Script> script =
        Script::read({file.text, file.name}, *program.getContext(), options.trusted);
    if (failed(script) || options.rehearse)
      return script;
    whole = script->entry.getLoc();
    Entries entries = getEntries(program);
    observer.emplace(*script->module, options.trusted);
    // A script matches the model's own ops, and holds handles to them while it canonicalizes.
    auto onlyFolding = suspendCanonicalization(*program.getContext());
    LogicalResult result = observer->run(script->entry, program);
    for (const Observer::Rule &rule : observer->rules)
      if (rule.hasRun)
        record(rule);
    return success(succeeded(result) && succeeded(checkPayload(program, entries)));
  }

private:
  void record(const Observer::Rule &observed) {
    Rule &rule = report.rules.emplace_back();
    rule = {observed.name, messages.getPosition(observed.location)};
    for (auto [name, location] : observed.matches)
      rule.matches.push_back({name.getStringRef().str(), Places(location, options.source).str()});
    if (rule.matches.empty()) {
      llvm::SaveAndRestore kind(messages.warningKind, Warning::Kind::IdleRule);
      emitWarning(observed.location) << observed.name << " matched nothing";
    }
  }

  const RulesFile &file;
  const RulesOptions &options;
  ModuleOp program;
  DispatchReport &report;
  RuleMessages messages;
  /// Where a fault of the file as a whole is reported.
  Location whole;
  std::optional<Observer> observer;
};

struct ApplyRulesPass : PassWrapper<ApplyRulesPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ApplyRulesPass)
  explicit ApplyRulesPass(const RulesOptions &options = {}) : options(options) {
    paths = options.paths;
    trusted = options.trusted;
  }
  ApplyRulesPass(const ApplyRulesPass &other) : PassWrapper(other), options(other.options) {}

  StringRef getArgument() const override { return "tenon-apply-rules"; }
  StringRef getDescription() const override { return "Runs Transform scripts on the program"; }

  void runOnOperation() override {
    options.trusted = trusted;
    DispatchReport unread;
    DispatchReport &report = options.report ? *options.report : unread;
    for (const RulesFile &file : options.files)
      if (failed(Application(file, options, getOperation(), report).run()))
        return signalPassFailure();
    for (const std::string &path : paths)
      if (failed(applyPath(path, report)))
        return signalPassFailure();
  }

  LogicalResult applyPath(const std::string &path, DispatchReport &report) {
    llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> text = readFile(path);
    if (!text)
      return emitError(UnknownLoc::get(&getContext()), toString(text.takeError()));
    RulesFile file{path, (*text)->getBuffer().str()};
    return Application(file, options, getOperation(), report).apply();
  }

  RulesOptions options;
  ListOption<std::string> paths{*this, "files", llvm::cl::desc("The scripts, in order")};
  Option<bool> trusted{*this, "trusted", llvm::cl::desc("Allow ops that nothing checks")};
};
} // namespace

std::unique_ptr<Pass> tenon::createApplyRulesPass(const RulesOptions &options) {
  return std::make_unique<ApplyRulesPass>(options);
}

void tenon::registerRulesPasses() { PassRegistration<ApplyRulesPass>(); }
