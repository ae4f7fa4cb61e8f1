// All of mlir-opt, with Tenon's dialects and passes. It reads every format that Tenon does.

#include "Base/Library/Replace.h"
#include "Base/Support/DeepStack.h"
#include "Base/Support/Files.h"
#include "Driver/OptInput.h"
#include "Driver/Registration.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;

namespace {

Error run(int argc, char **argv, mlir::LogicalResult &result) {
  mlir::DialectRegistry registry;
  tenon::registerDialects(registry);
  tenon::registerPasses();
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  auto [inputPath, outputPath] =
      mlir::registerAndParseCLIOptions(argc, argv, "Tenon's pass driver\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses()) {
    result = mlir::MlirOptMain(outs(), MemoryBuffer::getMemBuffer(""), registry, config);
    return Error::success();
  }

  Expected<std::unique_ptr<MemoryBuffer>> input = tenon::readOptInput(inputPath, registry);
  if (!input)
    return input.takeError();
  if (outputPath == "-") {
    result = mlir::MlirOptMain(outs(), std::move(*input), registry, config);
    return Error::success();
  }
  if (Error error = tenon::checkDataOutput(outputPath, inputPath))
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
