#include "Driver/DumpFolder.h"

#include "Base/Library/Replace.h"
#include "Base/Support/Files.h"
#include "Pipeline.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace tenon;
namespace fs = llvm::sys::fs;

/// What MLIR's printer starts with: the module, or an alias.
static bool isPrintedModule(StringRef text) {
  static const Regex start(R"(^(module |"builtin\.module"|[#!][[:alnum:]_.$]+ = ))");
  return start.match(text.take_front(256));
}

Error tenon::checkDumpFolder(const CompileOptions &options, StringRef source) {
  std::vector<std::string> inputs = listInputs(options);
  inputs.push_back(source.str());
  static const Regex code(R"(^code[0-9]+\.(ll|s)$)");
  std::error_code error;
  for (fs::directory_iterator file(options.dumpFolder, error), end; !error && file != end;
       file.increment(error)) {
    StringRef path = file->path(), name = sys::path::filename(path);
    bool isPhase = any_of(enumerate(getPhases()), [&](const auto &phase) {
      return name == formatv("{0}-{1}.mlir", phase.index() + 1, phase.value().name).str();
    });
    if (!isPhase && !code.match(name))
      continue;
    if (Error refusal = checkIsNoInput(path, inputs))
      return refusal;
    // LLVM's IR and assembly start by naming their module.
    std::string quoted = "\"" + sys::path::stem(name).str() + "\"";
    if (Error refusal = checkReplaceable(path, "a dump that Tenon wrote", [&](StringRef text) {
          return isPhase ? isPrintedModule(text) : text.take_front(256).contains(quoted);
        }))
      return refusal;
  }
  return Error::success();
}

mlir::LogicalResult tenon::dumpPhase(mlir::ModuleOp module, StringRef folder, size_t number,
                                     StringRef phase) {
  std::string path = formatv("{0}/{1}-{2}.mlir", folder, number, phase);
  Error error = errorCodeToError(sys::fs::create_directories(folder));
  auto print = [&](raw_ostream &out) {
    module.print(out);
    return Error::success();
  };
  if (!error)
    error = writeFiles(NewFile{path, print});
  if (!error)
    return success();
  return mlir::emitError(mlir::UnknownLoc::get(module.getContext()), "cannot dump to ")
         << folder << ": " << toString(std::move(error));
}
