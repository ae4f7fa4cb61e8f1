#include "Driver/OptInput.h"

#include "Base/Support/Files.h"
#include "Core/Ops/FirstError.h"
#include "Phases/Import/Formats.h"
#include "Targets.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/Config/llvm-config.h"

using namespace llvm;
using namespace tenon;

/// Whether this release of MLIR wrote the bytecode, which may then hold the IR of any phase. The
/// producer's name follows the magic number and one byte of version.
static bool isOwnBytecode(StringRef content) {
  return content.substr(5).split('\0').first == "MLIR" LLVM_VERSION_STRING;
}

Expected<std::unique_ptr<MemoryBuffer>> tenon::readOptInput(StringRef path,
                                                            mlir::DialectRegistry &registry) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(path);
  if (!file)
    return file;
  StringRef content = (*file)->getBuffer(), name = (*file)->getBufferIdentifier();
  if (isText(content))
    return prepareText(**file);
  if (isOwnBytecode(content))
    return file;

  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  FirstError error(context, name);
  mlir::OwningOpRef<mlir::ModuleOp> module =
      importModule(**file, context, createDefaultTarget()->getPlatform());
  std::string bytecode;
  raw_string_ostream stream(bytecode);
  if (!module || failed(writeBytecodeToFile(*module, stream)))
    return error.take();
  return MemoryBuffer::getMemBufferCopy(bytecode, name);
}
