// Any input is read or refused with a reason, and what is read can be printed. Printed text
// reads back.

#include "Core/Ops/FirstError.h"
#include "Phases/Import/Formats.h"

#include "mlir/Bytecode/BytecodeReader.h"

using namespace mlir;
using namespace tenon;

namespace {

constexpr StringLiteral kName = "input";

/// Loading the dialects takes longer than reading an input, so a context serves several.
MLIRContext &getContext() {
  static std::optional<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 256 == 0) {
    DialectRegistry registry;
    registerProgramDialects(registry);
    context.emplace(registry, MLIRContext::Threading::DISABLED);
    context->printOpOnDiagnostic(false);
  }
  return *context;
}

llvm::Error readAndPrint(StringRef content) {
  MLIRContext &context = getContext();
  FirstError error(context, kName);

  OwningOpRef<ModuleOp> module = importModule({content, kName}, context, "cpu");
  if (!module) {
    std::string message = toString(error.take());
    return StringRef(message).starts_with("input: internal error")
               ? llvm::createStringError(message)
               : llvm::Error::success();
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().assumeVerified());
  if (!isText(content) || importModule({text, kName}, context, "cpu"))
    return llvm::Error::success();
  return llvm::createStringError(text + "\ndoes not read back: " + toString(error.take()));
}

/// Tells libFuzzer to drop an input that belongs to another target.
int fuzz(StringRef content, bool belongs) {
  if (!belongs)
    return -1;
  if (llvm::Error error = readAndPrint(content))
    llvm::reportFatalInternalError(std::move(error));
  return 0;
}

} // namespace

extern "C" int fuzzText(const char *data, size_t size) {
  return fuzz({data, size}, isText({data, size}));
}

extern "C" int fuzzBytecode(const char *data, size_t size) {
  return fuzz({data, size}, isBytecode({{data, size}, kName}));
}

extern "C" int fuzzExport(const char *data, size_t size) {
  return fuzz({data, size}, looksLikeJaxExport({data, size}));
}
