#include "Codegen/Probes/Describe.h"
#include "Codegen/Probes/Totals.h"
#include "Dialect/Tenon/Tenon.h"
#include "Driver/ProgramContext.h"
#include "Pipeline.h"
#include "tenon/Inspection.h"

using namespace mlir;
using namespace tenon;

/// Gives each launch the line that it comes from.
static std::string printWithOrigins(ModuleOp module, StringRef source) {
  constexpr int64_t kMostElementsShown = 16;
  module.walk([&](Operation *op) {
    if (isa<LaunchOp, NativeCallOp>(op))
      op->setDiscardableAttr(
          "from",
          StringAttr::get(op->getContext(), describeOrigin(Places(op->getLoc(), source), source)));
  });
  std::string text;
  llvm::raw_string_ostream out(text);
  module.print(out, OpPrintingFlags()
                        .assumeVerified()
                        .elideLargeElementsAttrs(kMostElementsShown)
                        .elideLargeResourceString(0));
  return text;
}

llvm::Expected<Analysis> tenon::analyzeProgram(llvm::MemoryBufferRef source,
                                               const CompileOptions &options) {
  llvm::Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  ProgramContext program(source.getBufferIdentifier());
  if (llvm::Error error = program.read(source, {}, *request->target))
    return error;
  Analysis analysis;
  auto analyze = [&](ModuleOp module, const PipelineRequest &pipeline) {
    for (const Phase &phase : getPhases().take_until([](auto &p) { return p.name == "plan"; })) {
      if (phase.name == "fuse") {
        Work work = sumArithmetic(module);
        analysis.flops = *work.flops - work.transcendentals;
        analysis.transcendentals = work.transcendentals;
      }
      PassManager pm(module.getContext());
      pm.enableVerifier(false);
      phase.add(pm, pipeline);
      if (failed(pm.run(module)))
        return failure();
    }
    analysis.bytes = sumBytes(module);
    analysis.text = printWithOrigins(module, program.name);
    return success();
  };
  if (llvm::Error error = program.runPipeline(*request, /*keepProgram=*/false, analyze))
    return error;
  return analysis;
}
