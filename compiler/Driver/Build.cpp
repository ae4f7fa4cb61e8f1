#include "tenon/Build.h"

#include "Base/Library/Replace.h"
#include "Base/Support/DeepStack.h"
#include "Base/Support/Progress.h"
#include "Codegen/Link/Link.h"
#include "Codegen/Link/Output.h"
#include "Driver/ProgramContext.h"
#include "Targets/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;
using namespace tenon;

static Error checkNames(ArrayRef<BuildSource> sources) {
  if (sources.empty())
    return createStringError("expected at least one model");
  StringSet<> seen;
  for (StringRef name : map_range(sources, std::mem_fn(&BuildSource::name))) {
    if (name.empty() && sources.size() == 1)
      continue;
    if (name.empty() || isDigit(name.front()) ||
        !all_of(name, [](char c) { return isAlnum(c) || c == '_'; }))
      return createStringError("cannot name a function '" + name +
                               "'; expected letters, digits and _, and no digit first");
    if (!seen.insert(name).second)
      return createStringError("two models are named '" + name +
                               "'; give each a name of its own, as in NAME=MODEL");
  }
  return Error::success();
}

/// Whether the result is just what `compile` gives, which the cache may hold.
static bool isOrdinary(ArrayRef<BuildSource> sources, const CompileOptions &options,
                       const Output &output) {
  return sources.size() == 1 && sources.front().name.empty() && !output.isStatic &&
         !output.hasSideFile() && options.cpu.empty() && options.target.empty() &&
         options.weightFiles.empty() && options.weights.empty();
}

static Error addSource(LibraryBuilder &builder, ProgramContext &program, const BuildSource &source,
                       CompileRequest request, bool isAlone) {
  CompileOptions &options = request.options;
  if (Library::isLibrary(source.source.getBuffer()))
    return createStringError(program.name + ": this library is compiled already; give options "
                                            "for compiling with its source");
  if (Error error = program.read(source.source, source.convention, *request.target))
    return error;
  DispatchReport own;
  DispatchReport *all = std::exchange(options.report, &own);
  if (!isAlone && !options.dumpFolder.empty())
    options.dumpFolder += "/" + source.name;
  Error error = program.compileInto(builder, source.name, request);
  if (all) {
    append_range(all->remarks, own.remarks);
    for (const auto &[kind, text] : own.warnings)
      all->warnings.push_back({kind, isAlone ? text : source.name + ": " + text});
  }
  return error;
}

Error tenon::build(ArrayRef<BuildSource> sources, StringRef path, const CompileOptions &options,
                   const BuildOptions &how) {
  if (Error error = checkNames(sources))
    return error;
  std::vector<std::string> inputs = listInputs(options);
  for (const BuildSource &source : sources)
    inputs.push_back(source.source.getBufferIdentifier().str());
  if (Error error = checkIsNoInput(path, inputs))
    return error;
  Expected<Output> output = Output::plan(path, how.sideFile, how.soname);
  if (!output)
    return output.takeError();
  if (isOrdinary(sources, options, *output)) {
    auto library = compile(sources.front().source, options, sources.front().convention);
    return library ? output->write(**library) : library.takeError();
  }

  Expected<CompileRequest> request = makeRequest(options);
  if (!request)
    return request.takeError();
  if (options.report)
    *options.report = {};
  LibraryBuilder builder(request->target->getHost(), request->target->getLinkObjects(), *output);
  // One program is in memory at a time, with the constants of those before it.
  std::optional<ProgramContext> program;
  for (const BuildSource &source : sources) {
    ProgressScope progress(options.onProgress, "import");
    if (Error error = builder.copyConstants())
      return error;
    program.emplace(source.source.getBufferIdentifier());
    if (Error error = addSource(builder, *program, source, *request, sources.size() == 1))
      return error;
  }
  ProgressScope progress(options.onProgress, "link");
  return runOnDeepStack([&] {
    return builder.write([&] { return !options.onProgress || options.onProgress("link"); });
  });
}
