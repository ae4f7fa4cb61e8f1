#include "Base/Arrays/Calls.h"
#include "Base/Library/Elements.h"
#include "Base/Library/Replace.h"
#include "Driver/Profile/MachineLimits.h"
#include "Driver/Profile/Rows.h"
#include "Driver/Profile/Trace.h"
#include "Driver/ProgramContext.h"
#include "tenon/Profile.h"

#include "llvm/ADT/ScopeExit.h"

#include <cfenv>

using namespace llvm;
using namespace tenon;

namespace {

/// The library holds addresses of `probes`, so this stays where it is.
class Profiler {
public:
  Profiler(StringRef name, const ProfileOptions &how) : how(how), probes{name.str()} {}
  Profiler(const Profiler &) = delete;

  Error compile(MemoryBufferRef source, const CompileOptions &options,
                const CallingConvention &convention) {
    Expected<CompileRequest> request = makeRequest(options, probes.source);
    if (!request)
      return request.takeError();
    ProgramContext program(probes.source);
    if (Error error = program.read(source, convention, *request->target))
      return error;
    Expected<Signature> signature = program.readSignature(options);
    if (!signature)
      return signature.takeError();
    if (Error error = getArguments(*signature))
      return error;
    if (how.dynamic) {
      if (Error error = checkArguments(arguments, signature->arguments))
        return about(probes.source, std::move(error));
      for (const Argument &argument : arguments)
        probes.shapes.push_back(argument.shape.vec());
    } else {
      request->options.arguments = arguments;
    }
    request->probes = &probes;
    // Loading a kernel that was built with -ffast-math turns subnormals off.
    std::fenv_t environment;
    std::fegetenv(&environment);
    scope_exit restore([&] { std::fesetenv(&environment); });
    return program.compileAfresh(*request, /*keepProgram=*/false).moveInto(library);
  }

  Expected<Timings> time() {
    if (Error error = CallResults::allocate(*library, arguments, how.call).moveInto(results))
      return about(probes.source, std::move(error));
    if (!how.onResults)
      donate();
    return timeCalls(probes, [&] {
      return about(probes.source, library->call(arguments, results.buffers, how.call));
    });
  }

  Expected<Profile> report(const Timings &timings) const {
    int32_t threads =
        how.call.threads ? how.call.threads : std::min(getAvailableThreads(), TENON_MAX_THREADS);
    Expected<Profile::Machine> machine = measureMachineLimits(threads);
    if (!machine)
      return machine.takeError();
    Profile profile{
        *machine,           timings.unprobedSeconds, timings.calls,
        timings.probeCount, timings.secondsPerProbe, makeRows(probes, timings, *machine)};
    if (!how.traceFile.empty()) {
      if (Error error = writeFile(how.traceFile, formatTrace(probes, timings)))
        return error;
      profile.traceNote = describeCut(timings);
    }
    if (how.onResults)
      if (Error error = how.onResults(viewArrays(results.arrays)))
        return error;
    return profile;
  }

private:
  Error getArguments(const Signature &signature) {
    if (how.getInputs)
      return how.getInputs(signature).moveInto(arguments);
    Error error = makeRandomArguments(signature.arguments).moveInto(random);
    arguments = viewArrays(random);
    return about(probes.source, std::move(error));
  }

  /// Each donated argument moves into its result, which the calls then update in place.
  void donate() {
    for (auto [result, donor] : zip_equal(results.arrays, library->donors()))
      if (donor >= 0) {
        MutableArrayRef<char> bytes = result.bytes();
        std::copy_n(static_cast<const char *>(arguments[donor].data), bytes.size(), bytes.data());
        arguments[donor].data = bytes.data();
      }
  }

  const ProfileOptions &how;
  Probes probes;
  std::vector<Array> random;
  std::vector<Argument> arguments;
  std::shared_ptr<Library> library;
  CallResults results;
};

} // namespace

Expected<Profile> tenon::profileProgram(MemoryBufferRef source, const CompileOptions &options,
                                        const ProfileOptions &how,
                                        const CallingConvention &convention) {
  StringRef name = source.getBufferIdentifier();
  if (Library::isLibrary(source.getBuffer()))
    return createStringError(name + ": this is a compiled library, which has no probes; profile "
                                    "the model that it was compiled from");
  std::vector<std::string> inputs = listInputs(options);
  inputs.push_back(name.str());
  if (Error error = checkDataOutput(how.traceFile, inputs))
    return error;
  Profiler profiler(name, how);
  if (Error error = profiler.compile(source, options, convention))
    return error;
  Expected<Timings> timings = profiler.time();
  if (!timings)
    return timings.takeError();
  return profiler.report(*timings);
}
