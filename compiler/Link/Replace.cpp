#include "Link/Replace.h"

#include "Phases.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace tenon;
namespace fs = llvm::sys::fs;

std::vector<std::string> tenon::listInputs(const CompileOptions &options) {
  std::vector<std::string> inputs = options.weightFiles;
  append_range(inputs, options.plugins);
  for (const RulesFile &file : options.rules)
    inputs.push_back(file.name);
  for (const NativeKernelSpec &spec : options.kernels)
    if (const auto *file = std::get_if<NativeKernel::File>(&spec.kernel.source))
      inputs.push_back(file->path);
  return inputs;
}

Error tenon::checkIsNoInput(StringRef output, ArrayRef<std::string> inputs) {
  if (!fs::is_regular_file(output))
    return Error::success();
  for (StringRef input : inputs)
    if (fs::equivalent(output, input == "-" || input == "<stdin>" ? "/dev/stdin" : input))
      return createStringError("cannot write " + output + ": it would replace the input " + input +
                               "; choose another name for the output");
  return Error::success();
}

Error tenon::checkReplaceable(StringRef path, const Twine &what,
                              function_ref<bool(StringRef)> mayGo) {
  // Writing reports these.
  if (!fs::exists(path) || fs::is_directory(path))
    return Error::success();
  if (fs::is_regular_file(path)) {
    auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
    if (!file)
      return createStringError("cannot tell whether " + path +
                               " may be replaced: " + file.getError().message());
    if ((*file)->getBufferSize() == 0 || mayGo((*file)->getBuffer()))
      return Error::success();
  }
  return createStringError("cannot write " + path + ": that file exists, and is not " + what +
                           "; move it, or choose another name for the output");
}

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
