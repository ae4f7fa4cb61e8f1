// All of mlir-opt, with Tenon's dialects and passes. It reads every format that Tenon does.

#include "Base/Library/Replace.h"
#include "Base/Support/DeepStack.h"
#include "Base/Support/Files.h"
#include "Driver/OptInput.h"
#include "Driver/Registration.h"
#include "tenon/Plugin.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;

namespace {

constexpr StringRef kRegistryPass = "rewrite-registered-custom-calls-and-composites";

/// The handlers that the registry's pass offers ops to.
Expected<tenon::TargetRegistry> loadHandlers(ArrayRef<std::string> plugins) {
  if (plugins.size() > 1)
    return createStringError("found " + Twine(plugins.size()) +
                             " of --plugin; expected one, so run tenon-opt once for each");
  if (plugins.empty())
    return tenon::TargetRegistry();
  return tenon::loadPlugin(plugins.front());
}

/// Without its pass a plug-in would be ignored.
void requireRegistryPass(mlir::MlirOptMainConfig &config) {
  config.setPassPipelineSetupFn([given = config](mlir::PassManager &pm) -> LogicalResult {
    if (failed(given.setupPassPipeline(pm)))
      return failure();
    std::string pipeline;
    raw_string_ostream out(pipeline);
    pm.printAsTextualPipeline(out);
    if (StringRef(pipeline).contains(kRegistryPass))
      return success();
    return emitError(mlir::UnknownLoc::get(pm.getContext()))
           << "--plugin serves only --" << kRegistryPass
           << "; add that pass, or give the plug-in to a phase: --tenon-phases=plugins=LIB.so";
  });
}

Error run(int argc, char **argv, mlir::LogicalResult &result) {
  mlir::DialectRegistry registry;
  tenon::registerDialects(registry);
  tenon::registerPasses();
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  static cl::list<std::string> plugins(
      "plugin", cl::desc("The handlers of --rewrite-registered-custom-calls-and-composites"),
      cl::value_desc("LIB.so"));
  // Pipelines are built after the command line is read, and so see the plug-in's handlers.
  static tenon::TargetRegistry handlers;
  mlir::registerPass(
      [] { return tenon::createRewriteRegisteredCustomCallsAndCompositesPass(handlers); });
  auto [inputPath, outputPath] =
      mlir::registerAndParseCLIOptions(argc, argv, "Tenon's pass driver\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses()) {
    result = mlir::MlirOptMain(outs(), MemoryBuffer::getMemBuffer(""), registry, config);
    return Error::success();
  }

  std::vector<std::string> files(plugins.begin(), plugins.end());
  if (Error error = loadHandlers(files).moveInto(handlers))
    return error;
  handlers.registerDependentDialects(registry);
  if (!plugins.empty())
    requireRegistryPass(config);

  Expected<std::unique_ptr<MemoryBuffer>> input = tenon::readOptInput(inputPath, registry);
  if (!input)
    return input.takeError();
  if (outputPath == "-") {
    result = mlir::MlirOptMain(outs(), std::move(*input), registry, config);
    return Error::success();
  }
  files.push_back(inputPath);
  if (Error error = tenon::checkDataOutput(outputPath, files))
    return error;
  std::string output;
  raw_string_ostream out(output);
  result = mlir::MlirOptMain(out, std::move(*input), registry, config);
  return succeeded(result) ? tenon::writeFile(outputPath, output) : Error::success();
}

} // namespace

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  mlir::LogicalResult result = mlir::failure();
  logAllUnhandledErrors(tenon::runOnDeepStack([&] { return run(argc, argv, result); }), errs(),
                        "error: ");
  return mlir::asMainReturnCode(result);
}
