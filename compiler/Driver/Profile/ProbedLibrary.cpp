#include "Codegen/Probes/Probes.h"
#include "Driver/ProgramContext.h"
#include "tenon/Profile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SaveAndRestore.h"

#include <chrono>
#include <dlfcn.h>

using namespace llvm;
using namespace tenon;

namespace {

/// Notes the launches of one call.
struct Recorder {
  void enter(int64_t site) {
    int64_t time =
        isInLaunch || recording.launches.size() < recording.limit ? ProbedLibrary::now() : 0;
    if (std::exchange(isInLaunch, false))
      recording.launches.back().end = time;
    if (site != Probes::kRest && recording.launchCount++ < recording.limit) {
      recording.launches.push_back({size_t(site), time, time});
      isInLaunch = true;
    }
  }

  const Probes *probes;
  ProbedLibrary::Recording &recording;
  bool isInLaunch = false;
};

/// Any number of threads may call a library, whose hook is one address.
thread_local Recorder *currentRecorder = nullptr;

} // namespace

/// Whether the kernel may have a stage `instantiate`.
static bool mayKeepState(const NativeKernel &kernel) {
  if (auto *address = std::get_if<NativeKernel::Address>(&kernel.source))
    return address->instantiate;
  auto *file = std::get_if<NativeKernel::File>(&kernel.source);
  void *library = file ? dlopen(file->path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (!library)
    return false;
  scope_exit close([&] { dlclose(library); });
  // A name that is no symbol is that of a registered bundle.
  return !dlsym(library, file->symbol.c_str()) ||
         dlsym(library, (file->symbol + "_instantiate").c_str());
}

static std::vector<ProbedLibrary::Site> describeSites(const Probes &probes) {
  std::vector<ProbedLibrary::Site> sites;
  for (const ProbeSite &site : probes.sites) {
    const Routine &routine = probes.routines[site.routine];
    sites.push_back({routine.name, routine.description, site.origin, site.composites});
    if (routine.work) {
      sites.back().flops = routine.work->flops;
      sites.back().bytes = routine.work->bytes;
    }
  }
  return sites;
}

Expected<std::shared_ptr<const ProbedLibrary>>
ProbedLibrary::compile(MemoryBufferRef source, const CompileOptions &options) {
  auto probed = std::make_shared<ProbedLibrary>();
  probed->probes = std::make_shared<Probes>(Probes{source.getBufferIdentifier().str()});
  Probes &probes = *probed->probes;
  Expected<CompileRequest> request = makeRequest(options, probes.source);
  if (!request)
    return request.takeError();
  request->probes = &probes;
  ProgramContext program(probes.source);
  if (Error error = program.read(source, {}, *request->target))
    return error;
  Expected<LinkedProgram> linked = program.link(*request, /*keepProgram=*/false);
  if (!linked)
    return linked.takeError();
  if (any_of(linked->kernels, mayKeepState))
    return createStringError("a native kernel may keep state between calls");
  if (Error error = ProgramContext::load(*linked).moveInto(probed->library))
    return error;
  probed->sites = describeSites(probes);
  probes.hook = {[](void *owner, int64_t site) {
                   if (currentRecorder && currentRecorder->probes == owner)
                     currentRecorder->enter(site);
                 },
                 &probes};
  return probed;
}

int64_t ProbedLibrary::now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Error ProbedLibrary::record(function_ref<Error()> call, Recording &recording) const {
  Recorder recorder{probes.get(), recording};
  SaveAndRestore current(currentRecorder, &recorder);
  Error error = call();
  recorder.enter(Probes::kRest);
  return error;
}
