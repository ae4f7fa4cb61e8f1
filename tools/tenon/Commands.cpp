#include "Commands.h"

#include "ArrayFormats.h"
#include "Base/Arrays/Calls.h"
#include "Base/Library/Ranks.h"
#include "Base/Library/Replace.h"
#include "Base/Support/Files.h"
#include "Base/Support/Memory.h"
#include "Base/Support/Printable.h"
#include "Base/Support/Stopwatch.h"
#include "Inputs.h"

#include "tenon/Inspection.h"
#include "tenon/Profile.h"
#include "tenon/Verification.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <cfenv>
#include <filesystem>

using namespace llvm;
using namespace tenon;
using namespace tenon::cli;

namespace {

/// The most elements of one result that are printed.
constexpr size_t kPrintLimit = 1000;

/// `bench` repeats a call for this many seconds, in samples long enough for the clock.
constexpr double kBenchSeconds = 1, kSampleSeconds = 1e-4;
/// It does not repeat a call that takes longer than this.
constexpr double kLongCallSeconds = 3;

using Arrays = std::vector<Array>;

std::vector<std::string> getNames(const Library &library) {
  return {library.argumentNames().begin(), library.argumentNames().end()};
}

Expected<Arrays> readInputsFor(MemoryBufferRef model, const Request &request) {
  if (Library::isLibrary(model.getBuffer())) {
    Expected<std::shared_ptr<Library>> library = compile(model, request.compile);
    if (!library)
      return library.takeError();
    return readInputs(request.inputs, (*library)->arguments(), getNames(**library));
  }
  Expected<Module> module = Module::parse(model);
  if (!module)
    return module.takeError();
  Expected<Signature> signature = module->signature(request.compile);
  if (!signature)
    return signature.takeError();
  return readInputs(request.inputs, signature->arguments, signature->argumentNames);
}

/// Whether writing to the two would write one file, which need not exist yet.
bool isSamePlace(StringRef one, StringRef other) {
  std::error_code error;
  auto resolve = [&](StringRef path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path.str(), error), error);
  };
  return resolve(one) == resolve(other) && !error && !isDeviceOrPipe(one);
}

Error checkOutputs(const Request &request) {
  std::vector<std::string> inputs = listInputs(request.compile);
  inputs.push_back(request.model);
  append_range(inputs, request.inputs);
  for (StringRef output : {StringRef(request.output), StringRef(request.trace)})
    if (Error error = checkDataOutput(output, inputs))
      return error;
  if (!request.trace.empty() && !request.output.empty() &&
      isSamePlace(request.trace, request.output))
    return createStringError("cannot write both the results and the trace to " + request.output);
  return Error::success();
}

/// Reads the request's inputs, if it has any, into `arrays`.
GetInputs readInputsInto(Arrays &arrays, const Request &request) {
  if (request.inputs.empty())
    return nullptr;
  return [&](const Signature &signature) -> Expected<std::vector<Argument>> {
    if (Error error = readInputs(request.inputs, signature.arguments, signature.argumentNames)
                          .moveInto(arrays))
      return error;
    return viewArrays(arrays);
  };
}

Error checkResultCount(StringRef output, size_t count) {
  if (output.ends_with(".npy") && count != 1)
    return createStringError(
        formatv("{0} can hold one result, and there are {1}; write to a .npz file", output, count));
  return Error::success();
}

Error writeResults(StringRef output, ArrayRef<Array> results) {
  if (Error error = checkResultCount(output, results.size()))
    return error;
  // An archive is put together in memory, from its members, and then copied out.
  uint64_t copies = output.ends_with(".npy") ? 1 : 3, bytes = 0;
  for (const Array &result : results)
    bytes += copies * result.bytes().size();
  if (Error error = checkMemory(bytes, "writing it"))
    return about(output, std::move(error));
  Expected<std::string> file =
      output.ends_with(".npy") ? writeNpy(results.front()) : writeNpz(results);
  return file ? writeFile(output, *file) : about(output, file.takeError());
}

/// A call with its library and arrays, ready to be made any number of times.
class Call {
public:
  Call(const Request &request, bool randomUnlessGiven)
      : request(request), isRandom(randomUnlessGiven && request.inputs.empty()) {}

  Error prepare() {
    if (Error error = checkOutputs(request))
      return error;
    Stopwatch stopwatch;
    if (Error error = compileModel().moveInto(library))
      return error;
    compileSeconds += stopwatch.seconds();
    // Loading a kernel that was built with -ffast-math turns subnormals off.
    std::fesetenv(FE_DFL_ENV);
    if (Error error = checkResultCount(request.output, library->results().size()))
      return error;
    if (!arguments)
      if (Error error = getArguments(library->arguments(), getNames(*library)))
        return error;
    return about(request.model,
                 CallResults::allocate(*library, *arguments, request.call).moveInto(results));
  }

  /// From now on, donated arguments are updated in place, as a user's repeated calls would have it.
  void donate() {
    for (auto [buffer, donor] : zip_equal(results.buffers, library->donors()))
      if (donor >= 0 && request.output.empty())
        buffer = inputs[donor].bytes().data();
  }

  Error run() const {
    return about(request.model, library->call(*arguments, results.buffers, request.call));
  }

  /// The seconds that `count` calls take. Every rank gets the first's, so that all go on alike.
  Expected<double> time(size_t count) const {
    Stopwatch stopwatch;
    for (size_t i = 0; i < count; ++i)
      if (Error error = run())
        return error;
    return takeFromFirstRank(request.call, stopwatch.seconds());
  }

  void printResults() const {
    for (const Array &result : results.arrays)
      printInlineArray(result, kPrintLimit, outs());
    outs().flush();
    if (any_of(results.arrays, [](const Array &result) { return result.size() > kPrintLimit; }))
      errs() << "note: printed the first " << kPrintLimit << " elements; --output writes all\n";
  }

  Error writeResults() const { return ::writeResults(request.output, results.arrays); }

  void printCompilation(raw_ostream &out) const {
    out << formatv("compile     {0}{1}\nkernels     {2}\nworkspace   {3} bytes\n",
                   formatSeconds(compileSeconds),
                   request.compile.report->isCached ? " (from the cache)" : "",
                   library->kernelCount(), results.workspaceBytes);
    out.flush();
  }

private:
  Error getArguments(ArrayRef<tenon_type> types, ArrayRef<std::string> names) {
    Error error = isRandom ? about(request.model, makeRandomArguments(types).moveInto(inputs))
                           : readInputs(request.inputs, types, names).moveInto(inputs);
    arguments = viewArrays(inputs);
    return error;
  }

  /// Reads the inputs first only if the code depends on their shapes.
  Expected<std::shared_ptr<Library>> compileModel() {
    Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
    if (!file)
      return file.takeError();
    CompileOptions options = request.compile;
    auto outcome = Module::compileIfStatic(**file, options);
    if (!outcome)
      return outcome.takeError();
    auto *module = std::get_if<Module>(&*outcome);
    if (!module)
      return std::get<std::shared_ptr<Library>>(*outcome);
    Expected<Signature> signature = module->signature(options);
    if (!signature)
      return signature.takeError();
    Stopwatch reading;
    if (Error error = getArguments(signature->arguments, signature->argumentNames))
      return error;
    compileSeconds -= reading.seconds();
    options.arguments = *arguments;
    return std::move(*module).compile(options);
  }

  const Request &request;
  bool isRandom;
  std::shared_ptr<Library> library;
  Arrays inputs;
  std::optional<std::vector<Argument>> arguments;
  CallResults results;
  double compileSeconds = 0;
};

/// Times repeated calls, and prints their median.
Error printRepeatedCalls(const Call &call, raw_ostream &out) {
  std::vector<double> samples;
  size_t batch = 1, calls = 0;
  for (double total = 0; total < kBenchSeconds;) {
    Expected<double> seconds = call.time(batch);
    if (!seconds)
      return seconds.takeError();
    samples.push_back(*seconds / batch);
    total += *seconds;
    calls += batch;
    if (*seconds < kSampleSeconds)
      batch *= 2;
  }
  sort(samples);
  out << formatv("run         {0} (median of {1} calls, fastest {2})\n",
                 formatSeconds(samples[samples.size() / 2]), calls, formatSeconds(samples[0]));
  return Error::success();
}

template <typename Report>
void printReport(const Request &request, const Report &report,
                 void (*print)(const Report &, raw_ostream &)) {
  if (request.json)
    outs() << formatv("{0:2}\n", toJSON(report));
  else
    print(report, outs());
  outs().flush();
}

/// Reads `[NAME=]MODEL`. A name that is needed and not given comes from the file's.
std::pair<std::string, StringRef> splitModel(StringRef text, bool needsName) {
  auto [name, path] = text.split('=');
  if (!name.empty() && !name.contains('/') && !path.empty() && !sys::fs::exists(text))
    return {name.str(), path};
  std::string stem = needsName ? sys::path::stem(text).str() : "";
  std::ranges::replace_if(stem, std::not_fn(isAlnum), '_');
  return {stem, text};
}

} // namespace

Error cli::inspectCommand(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  CompileOptions options = request.compile;
  Arrays inputs;
  std::vector<Argument> arguments;
  if (!request.inputs.empty()) {
    if (Error error = readInputsFor(**file, request).moveInto(inputs))
      return error;
    options.arguments = arguments = viewArrays(inputs);
  }
  Inspection inspection = inspectProgram(**file, options, request.call);
  printReport(request, inspection, printInspection);
  return inspection.compiled ? Error::success() : createStringError(Twine(inspection.error));
}

Error cli::verifyCommand(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  Arrays inputs;
  VerifyOptions options{readInputsInto(inputs, request), request.tolerance, request.call};
  if (!request.json)
    options.onCheck = [](const Verification::Check &check) {
      printCheck(check, outs());
      outs().flush();
    };
  Expected<Verification> verification = verifyProgram(**file, request.compile, options);
  if (!verification)
    return verification.takeError();
  printReport(request, *verification, printSummary);
  return verification->failure.empty() ? Error::success()
                                       : createStringError(Twine(verification->failure));
}

Error cli::runCommand(const Request &request) {
  Call call(request, /*randomUnlessGiven=*/false);
  if (Error error = call.prepare())
    return error;
  if (Error error = call.run())
    return error;
  if (getRank(request.call) != 0)
    return Error::success();
  if (!request.output.empty())
    return call.writeResults();
  call.printResults();
  return Error::success();
}

Error cli::compileCommand(const Request &request) {
  std::vector<std::unique_ptr<MemoryBuffer>> files;
  std::vector<BuildSource> sources;
  for (StringRef model : request.models) {
    auto [name, path] = splitModel(model, /*needsName=*/request.models.size() > 1);
    if (Error error = readFile(path).moveInto(files.emplace_back()))
      return error;
    sources.push_back({name, *files.back()});
  }
  if (Error error = build(sources, request.output, request.compile, request.build))
    return error;
  if (!Library::isLibraryName(request.output) && !isDeviceOrPipe(request.output))
    errs() << "warning: " << makePrintable(request.output)
           << " is a shared library, which `tenon run` loads only from a name that ends in .so\n";
  return Error::success();
}

Error cli::benchCommand(const Request &request) {
  Call call(request, /*randomUnlessGiven=*/true);
  if (Error error = call.prepare())
    return error;
  bool isFirstRank = getRank(request.call) == 0;
  raw_ostream &out = isFirstRank ? outs() : nulls();
  call.printCompilation(out);
  call.donate();

  Expected<double> first = call.time(1);
  if (!first)
    return first.takeError();
  out << "first call  " << formatSeconds(*first) << "\n";
  if (*first > kLongCallSeconds)
    out << "run         " << formatSeconds(*first) << " (the first call, not repeated)\n";
  else if (Error error = printRepeatedCalls(call, out))
    return error;
  return request.output.empty() || !isFirstRank ? Error::success() : call.writeResults();
}

Error cli::profileCommand(const Request &request) {
  if (Error error = checkOutputs(request))
    return error;
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  Arrays inputs, results;
  ProfileOptions options{readInputsInto(inputs, request), request.call, request.trace};
  options.dynamic = request.dynamic;
  if (!request.output.empty())
    options.onResults = [&](ArrayRef<Argument> views) {
      return copyArrays(views).moveInto(results);
    };
  Expected<Profile> profile = profileProgram(**file, request.compile, options);
  if (!profile)
    return profile.takeError();
  printReport(request, *profile, printProfile);
  if (!profile->traceNote.empty())
    errs() << "note: " << profile->traceNote << "\n";
  return request.output.empty() ? Error::success() : writeResults(request.output, results);
}
