#include "Commands.h"

#include "ArrayFormats.h"
#include "Support/Files.h"

#include "tenon/Examine.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>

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

Expected<std::shared_ptr<Library>> loadModel(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  return compile(**file, request.compile);
}

/// Appends the arrays of one `--input`.
Error readInput(StringRef input, ArrayRef<tenon_type> types, Arrays &arrays) {
  if (input.contains('=') && !sys::fs::exists(input))
    return about("--input " + input.split('=').first + "=",
                 append(arrays, parseInlineArray(input)));
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(input);
  if (!file)
    return file.takeError();
  auto readArray = [&](StringRef content) {
    size_t at = arrays.size();
    return append(arrays, readNpy(content, at < types.size() ? std::optional(types[at].element)
                                                             : std::nullopt));
  };
  StringRef content = (*file)->getBuffer();
  if (!isNpy(content) && !isNpz(content))
    return createStringError(input + ": expected a .npy or .npz file, as numpy.save writes");
  return about(input, isNpy(content) ? readArray(content) : readNpz(content, readArray));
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

/// A call with its arrays, ready to be made any number of times.
class Call {
public:
  Call(const Library &library, const Request &request) : library(library), request(request) {}

  Error prepare(bool randomUnlessGiven) {
    size_t count = library.results().size();
    if (request.output.ends_with(".npy") && count != 1)
      return createStringError(formatv("{0} can hold one result, and there are {1}; write to a "
                                       ".npz file",
                                       request.output, count));
    for (StringRef input : request.inputs)
      if (Error error = readInput(input, library.arguments(), inputs))
        return error;
    if (randomUnlessGiven && request.inputs.empty())
      if (Error error = makeRandomInputs(library.arguments(), inputs))
        return about(request.model, std::move(error));
    arguments = viewArrays(inputs);
    return about(request.model, allocateResults());
  }

  Error run() const { return about(request.model, library.call(arguments, buffers, request.call)); }

  void printResults() const {
    for (const Array &result : results)
      printInlineArray(result, kPrintLimit, outs());
    outs().flush();
    if (any_of(results, [](const Array &result) { return result.size() > kPrintLimit; }))
      errs() << "note: printed the first " << kPrintLimit << " elements; --output writes all\n";
  }

  Error writeResults() const {
    Expected<std::string> file =
        request.output.ends_with(".npy") ? writeNpy(results.front()) : writeNpz(results);
    return file ? writeFile(request.output, *file) : about(request.output, file.takeError());
  }

  size_t getWorkspaceBytes() const { return workspaceBytes; }

private:
  Error allocateResults() {
    Expected<CallSizes> sizes = library.prepare(arguments, request.call);
    if (!sizes)
      return sizes.takeError();
    workspaceBytes = sizes->workspaceBytes;
    for (auto [type, shape] : zip_equal(library.results(), sizes->resultShapes)) {
      if (Error error = append(results, Array::allocate(type.element, shape)))
        return error;
      buffers.push_back(results.back().bytes().data());
    }
    return Error::success();
  }

  const Library &library;
  const Request &request;
  Arrays inputs, results;
  std::vector<Argument> arguments;
  SmallVector<void *> buffers;
  size_t workspaceBytes = 0;
};

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

std::string formatSeconds(double seconds) {
  return seconds >= 1      ? formatv("{0:f3} s", seconds).str()
         : seconds >= 1e-3 ? formatv("{0:f3} ms", seconds * 1e3).str()
                           : formatv("{0:f3} us", seconds * 1e6).str();
}

/// Times repeated calls, and prints their median.
Error printRepeatedCalls(const Call &call) {
  std::vector<double> samples;
  size_t batch = 1, calls = 0;
  for (Stopwatch total; samples.empty() || total.seconds() < kBenchSeconds;) {
    Stopwatch sample;
    for (size_t i = 0; i < batch; ++i)
      if (Error error = call.run())
        return error;
    double seconds = sample.seconds();
    samples.push_back(seconds / batch);
    calls += batch;
    if (seconds < kSampleSeconds)
      batch *= 2;
  }
  sort(samples);
  outs() << formatv("run         {0} (median of {1} calls, fastest {2})\n",
                    formatSeconds(samples[samples.size() / 2]), calls, formatSeconds(samples[0]));
  return Error::success();
}

} // namespace

Error cli::inspectCommand(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  return file ? inspectProgram(**file, request.compile, request.call, outs()) : file.takeError();
}

Error cli::verifyCommand(const Request &request) {
  Expected<std::unique_ptr<MemoryBuffer>> file = readFile(request.model);
  if (!file)
    return file.takeError();
  Arrays inputs;
  VerifyOptions options{.tolerance = request.tolerance, .call = request.call};
  if (!request.inputs.empty())
    options.getInputs = [&](ArrayRef<tenon_type> types) -> Expected<std::vector<Argument>> {
      for (StringRef input : request.inputs)
        if (Error error = readInput(input, types, inputs))
          return error;
      return viewArrays(inputs);
    };
  return verifyProgram(**file, request.compile, options, outs());
}

Error cli::runCommand(const Request &request) {
  Expected<std::shared_ptr<Library>> library = loadModel(request);
  if (!library)
    return library.takeError();
  Call call(**library, request);
  if (Error error = call.prepare(/*randomUnlessGiven=*/false))
    return error;
  if (Error error = call.run())
    return error;
  if (!request.output.empty())
    return call.writeResults();
  call.printResults();
  return Error::success();
}

Error cli::compileCommand(const Request &request) {
  Expected<std::shared_ptr<Library>> library = loadModel(request);
  return library ? save(**library, request.output) : library.takeError();
}

Error cli::benchCommand(const Request &request) {
  Stopwatch compiling;
  Expected<std::shared_ptr<Library>> library = loadModel(request);
  if (!library)
    return library.takeError();
  double compileSeconds = compiling.seconds();
  Call call(**library, request);
  if (Error error = call.prepare(/*randomUnlessGiven=*/true))
    return error;
  outs() << formatv("compile     {0}\nkernels     {1}\nworkspace   {2} bytes\n",
                    formatSeconds(compileSeconds), (*library)->kernelCount(),
                    call.getWorkspaceBytes());
  outs().flush();

  Stopwatch first;
  if (Error error = call.run())
    return error;
  double firstSeconds = first.seconds();
  outs() << "first call  " << formatSeconds(firstSeconds) << "\n";
  if (firstSeconds > kLongCallSeconds)
    outs() << "run         " << formatSeconds(firstSeconds) << " (the first call, not repeated)\n";
  else if (Error error = printRepeatedCalls(call))
    return error;
  return request.output.empty() ? Error::success() : call.writeResults();
}
