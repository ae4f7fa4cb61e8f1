#include "Driver/RunPhases.h"

#include "Codegen/Link/Link.h"
#include "Driver/DumpFolder.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/Support/Process.h"

using namespace mlir;
using namespace tenon;

namespace {

/// Reports phases to `onProgress`, and remembers if it has ever asked to stop.
struct Progress {
  bool mayGoOn(StringRef phase) {
    isStopped = isStopped || (options.onProgress && !options.onProgress(phase));
    return !isStopped;
  }

  LogicalResult explainFailure(MLIRContext *context) const {
    if (isStopped)
      emitError(UnknownLoc::get(context), "the compilation was cancelled");
    return failure();
  }

  const CompileOptions &options;
  bool isStopped = false;
};

struct ReportEachPass : PassInstrumentation {
  ReportEachPass(Progress &progress, StringRef phase) : progress(progress), phase(phase) {}

  void runBeforePass(Pass *pass, Operation *) override {
    if (!progress.mayGoOn(phase))
      signalPassFailure(pass);
  }

  Progress &progress;
  StringRef phase;
};

} // namespace

LogicalResult tenon::checkProgram(ModuleOp module, const PipelineRequest &request) {
  PassManager pm(module.getContext());
  // Claimed composites stay, and inlining takes their decompositions away.
  pm.enableVerifier(false);
  addCheckPasses(pm, request);
  return pm.run(module);
}

FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
tenon::compileToLibrary(ModuleOp module, const PipelineRequest &request, OnLowered onLowered) {
  LibraryBuilder builder(request.target->getHost(), request.target->getLinkObjects());
  if (failed(compileInto(builder, /*name=*/"", module, request, onLowered)))
    return failure();
  auto library = builder.link();
  if (!library)
    return emitError(module.getLoc(), llvm::toString(library.takeError()));
  return std::move(*library);
}

LogicalResult tenon::compileInto(LibraryBuilder &builder, StringRef name, ModuleOp module,
                                 const PipelineRequest &request, OnLowered onLowered) {
  const CompileOptions &options = request.options;
  Progress progress{options};
  for (auto [number, phase] : llvm::enumerate(getPhases())) {
    PassManager pm(module.getContext());
    pm.addInstrumentation(std::make_unique<ReportEachPass>(progress, phase.name));
    // Verifying after each pass is too slow for users. The tests turn it on.
    pm.enableVerifier(llvm::sys::Process::GetEnv("TENON_VERIFY_EACH").has_value());
    phase.add(pm, request);
    if (failed(pm.run(module)))
      return progress.explainFailure(module.getContext());
    if (!options.dumpFolder.empty() &&
        failed(dumpPhase(module, options.dumpFolder, number + 1, phase.name)))
      return failure();
  }
  if (onLowered && failed(onLowered(module)))
    return failure();
  if (failed(builder.add(module, {options.optimize, options.dumpFolder, request.dispatch.source,
                                  [&] { return progress.mayGoOn("link"); }, name.str()})))
    return progress.explainFailure(module.getContext());
  return success();
}
