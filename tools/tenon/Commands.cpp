#include "Commands.h"

#include "ArrayFormats.h"
#include "Base/Library/Ranks.h"
#include "Base/Library/Replace.h"
#include "Base/Support/Files.h"
#include "Base/Support/Memory.h"
#include "Base/Support/Printable.h"
#include "Base/Support/Stopwatch.h"
#include "Driver/Profile/Profiler.h"
#include "Driver/Profile/Report.h"
#include "Inputs.h"

#include "tenon/Examine.h"
#include "tenon/Inspection.h"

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

Error about(const Twine &subject, Error error) {
  if (!error)
    return Error::success();
  // A kernel's failure starts with its position in the model.
  std::string prefix = (subject + ":").str(), message = toString(std::move(error));
  return createStringError(message.starts_with(prefix) ? message : prefix + " " + message);
}

Error append(Arrays &arrays, Expected<Array> array) {
  if (!array)
    return array.takeError();
  arrays.push_back(std::move(*array));
  return Error::success();
}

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

Error makeRandomInputs(ArrayRef<tenon_type> types, Arrays &arrays) {
  for (auto [index, type] : enumerate(types)) {
    if (is_contained(getShape(type), TENON_DYNAMIC))
      return createStringError(formatv("argument {0} is {1}, whose size is not known; give the "
                                       "inputs with --input",
                                       index, formatType(type.element, getShape(type))));
    if (Error error = append(arrays, makeRandomArray(type.element, getShape(type), index)))
      return error;
  }
  return Error::success();
}

/// A call with its library and arrays, ready to be made any number of times.
class Call {
public:
  /// With a `profiler`, the library has its probes.
  Call(const Request &request, bool randomUnlessGiven, Profiler *profiler = nullptr)
      : request(request), profiler(profiler),
        isRandom(randomUnlessGiven && request.inputs.empty()) {}

  Error prepare() {
    if (Error error = checkOutputs(request))
      return error;
    Stopwatch stopwatch;
    if (Error error = (profiler ? compileWithProbes() : compileModel()).moveInto(library))
      return error;
    compileSeconds += stopwatch.seconds();
    // Loading a kernel that was built with -ffast-math turns subnormals off.
    std::fesetenv(FE_DFL_ENV);
    size_t count = library->results().size();
    if (request.output.ends_with(".npy") && count != 1)
      return createStringError(formatv("{0} can hold one result, and there are {1}; write to a "
                                       ".npz file",
                                       request.output, count));
    if (!arguments)
      if (Error error = getArguments(library->arguments(), getNames(*library)))
        return error;
    return about(request.model, allocateResults());
  }

  /// From now on, donated arguments are updated in place, as a user's repeated calls would have it.
  void donate() {
    for (auto [buffer, donor] : zip_equal(buffers, library->donors()))
      if (donor >= 0 && request.output.empty())
        buffer = inputs[donor].bytes().data();
  }

  Error run() const {
    return about(request.model, library->call(*arguments, buffers, request.call));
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
    for (const Array &result : results)
      printInlineArray(result, kPrintLimit, outs());
    outs().flush();
    if (any_of(results, [](const Array &result) { return result.size() > kPrintLimit; }))
      errs() << "note: printed the first " << kPrintLimit << " elements; --output writes all\n";
  }

  Error writeResults() const {
    // An archive is put together in memory, from its members, and then copied out.
    uint64_t copies = request.output.ends_with(".npy") ? 1 : 3, bytes = 0;
    for (const Array &result : results)
      bytes += copies * result.bytes().size();
    if (Error error = checkMemory(bytes, "writing it"))
      return about(request.output, std::move(error));
    Expected<std::string> file =
        request.output.ends_with(".npy") ? writeNpy(results.front()) : writeNpz(results);
    return file ? writeFile(request.output, *file) : about(request.output, file.takeError());
  }

  void printCompilation(raw_ostream &out) const {
    out << formatv("compile     {0}{1}\nkernels     {2}\nworkspace   {3} bytes\n",
                   formatSeconds(compileSeconds),
                   request.compile.report->isCached ? " (from the cache)" : "",
                   library->kernelCount(), workspaceBytes);
    out.flush();
  }

private:
  Error getArguments(ArrayRef<tenon_type> types, ArrayRef<std::string> names) {
    Error error = isRandom ? about(request.model, makeRandomInputs(types, inputs))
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

  Expected<std::shared_ptr<Library>> compileWithProbes() {
    Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
    if (!file)
      return file.takeError();
    return profiler->compile(
        **file, request.compile, [&](ArrayRef<tenon_type> types) -> Expected<ArrayRef<Argument>> {
          if (Error error = isRandom ? getArguments(types, {})
                                     : readInputsFor(**file, request).moveInto(inputs))
            return error;
          return *(arguments = viewArrays(inputs));
        });
  }

  Error allocateResults() {
    Expected<CallSizes> sizes = library->prepare(*arguments, request.call);
    if (!sizes)
      return sizes.takeError();
    workspaceBytes = sizes->workspaceBytes;
    uint64_t resultBytes = 0;
    for (auto [type, shape] : zip_equal(library->results(), sizes->resultShapes))
      resultBytes = SaturatingAdd(resultBytes, getElementSize(type.element) * product_of(shape));
    if (Error error = checkMemoryForCall(resultBytes, workspaceBytes))
      return error;
    for (auto [type, shape] : zip_equal(library->results(), sizes->resultShapes)) {
      if (Error error = append(results, Array::allocate(type.element, shape)))
        return error;
      buffers.push_back(results.back().bytes().data());
    }
    return Error::success();
  }

  const Request &request;
  Profiler *profiler;
  bool isRandom;
  std::shared_ptr<Library> library;
  Arrays inputs, results;
  std::optional<std::vector<Argument>> arguments;
  SmallVector<void *> buffers;
  size_t workspaceBytes = 0;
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
  printInspection(inspection, outs());
  return inspection.compiled ? Error::success() : createStringError(Twine(inspection.error));
}

Error cli::verifyCommand(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  Arrays inputs;
  VerifyOptions options{.tolerance = request.tolerance, .call = request.call};
  if (!request.inputs.empty())
    options.getInputs = [&](ArrayRef<tenon_type>) -> Expected<std::vector<Argument>> {
      if (Error error = readInputsFor(**file, request).moveInto(inputs))
        return error;
      return viewArrays(inputs);
    };
  return verifyProgram(**file, request.compile, options, outs());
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
  Profiler profiler;
  Call call(request, /*randomUnlessGiven=*/true, &profiler);
  if (Error error = call.prepare())
    return error;
  call.donate();
  Expected<Timings> timings = timeCalls(profiler.probes, [&] { return call.run(); });
  if (!timings)
    return timings.takeError();
  int32_t threads = request.call.threads ? request.call.threads
                                         : std::min(getAvailableThreads(), TENON_MAX_THREADS);
  Expected<MachineLimits> limits = measureMachineLimits(threads);
  if (!limits)
    return limits.takeError();
  printProfile(profiler.probes, *timings, *limits, threads, outs());
  outs().flush();

  if (!request.trace.empty()) {
    if (Error error = writeFile(request.trace, formatTrace(profiler.probes, *timings)))
      return error;
    if (std::string cut = describeCut(*timings); !cut.empty())
      errs() << "note: " << cut << "\n";
  }
  return request.output.empty() ? Error::success() : call.writeResults();
}
