// All of mlir-opt, with Tenon's dialects and passes. It reads every format that Tenon does.

#include "Base/Library/Replace.h"
#include "Base/Support/DeepStack.h"
#include "Base/Support/Files.h"
#include "Core/Ops/FirstError.h"
#include "Phases/Import/Formats.h"
#include "Pipeline.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;

namespace {

/// Whether this release of MLIR wrote the bytecode, which may then hold the IR of any phase. The
/// producer's name follows the magic number and one byte of version.
bool isOwnBytecode(StringRef content) {
  return content.substr(5).split('\0').first == "MLIR" LLVM_VERSION_STRING;
}

/// The file at `path` in a form that MLIR's own reader takes.
Expected<std::unique_ptr<MemoryBuffer>> readInput(StringRef path, mlir::DialectRegistry &registry) {
  Expected<std::unique_ptr<MemoryBuffer>> file = tenon::readFile(path);
  if (!file)
    return file;
  StringRef content = (*file)->getBuffer(), name = (*file)->getBufferIdentifier();
  if (tenon::isText(content))
    return tenon::prepareText(**file);
  if (isOwnBytecode(content))
    return file;

  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  tenon::FirstError error(context, name);
  mlir::OwningOpRef<mlir::ModuleOp> module = tenon::importModule(**file, context);
  std::string bytecode;
  raw_string_ostream stream(bytecode);
  if (!module || failed(writeBytecodeToFile(*module, stream)))
    return error.take();
  return MemoryBuffer::getMemBufferCopy(bytecode, name);
}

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

  Expected<std::unique_ptr<MemoryBuffer>> input = readInput(inputPath, registry);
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
