#include "pjrt/Trace.h"

#include "pjrt/Abi/Profiler.h"
#include "pjrt/XSpace.h"

#include "llvm/Support/Threading.h"

using namespace tenon;
using namespace tenon::pjrt;

/// A loop may launch millions of kernels in a second, and JAX's Perfetto file holds a million
/// events.
static constexpr size_t kMostLaunchesOfCall = 100'000, kMostLaunchesOfTrace = 500'000;

static std::mutex runningMutex;
/// Never destroyed, since threads may still make calls while the process ends.
static std::shared_ptr<Trace> &running = *new std::shared_ptr<Trace>;

std::shared_ptr<Trace> Trace::findRunning() {
  std::lock_guard lock(runningMutex);
  return running;
}

void Trace::start(std::shared_ptr<Trace> trace) {
  std::lock_guard lock(runningMutex);
  running.swap(trace);
  isAnyRunning = true;
}

void Trace::stop() const {
  std::lock_guard lock(runningMutex);
  if (running.get() == this) {
    running = nullptr;
    isAnyRunning = false;
  }
}

void Trace::add(Span span) {
  span.thread = llvm::get_threadid();
  span.end = ProbedLibrary::now();
  launchCount += span.recording.launches.size();
  std::lock_guard lock(mutex);
  spans.push_back(std::move(span));
}

std::vector<Span> Trace::takeSpans() {
  std::lock_guard lock(mutex);
  return std::move(spans);
}

const Code &Trace::getCode(const Program &program) {
  int64_t start = ProbedLibrary::now();
  bool isNew = !program.hasProbedCode();
  const ProbedCode &probed = program.getProbedCode();
  if (isNew)
    add({.name = "compile " + program.interface.name + " with probes", .start = start});
  return probed.probes ? probed.code : program.code;
}

llvm::Error Trace::record(const Program &program, llvm::function_ref<llvm::Error()> call) {
  const ProbedCode &probed = program.getProbedCode();
  Span span{.name = program.interface.name, .start = ProbedLibrary::now(), .probes = probed.probes};
  ProbedLibrary::Recording &recording = span.recording;
  size_t room = kMostLaunchesOfTrace - std::min<size_t>(launchCount, kMostLaunchesOfTrace);
  recording.limit = std::min(room, kMostLaunchesOfCall);
  llvm::Error error = probed.probes ? probed.probes->record(call, recording) : call();
  if (!probed.probes)
    span.note = "its kernels are not shown: " + probed.refusal;
  else if (recording.launches.size() < recording.launchCount)
    span.note = llvm::formatv("only the first {0} of its {1} launches are shown",
                              recording.launches.size(), recording.launchCount);
  add(std::move(span));
  return error;
}

struct PLUGIN_Profiler {
  std::shared_ptr<Trace> trace = std::make_shared<Trace>();
  /// An `XSpace`, once the client has asked for it.
  std::optional<std::string> data;
};

/// No entry fails. jaxlib sets the `struct_size` of none of their arguments.
template <typename Args, typename Body>
static void serveProfiler(PLUGIN_Profiler_Error *(*&entry)(Args *), Body) {
  entry = [](Args *args) -> PLUGIN_Profiler_Error * { return Body()(*args), nullptr; };
}

static void collect(PLUGIN_Profiler_CollectData_Args &args) {
  std::optional<std::string> &data = args.profiler->data;
  if (!data)
    data = writeXSpace(args.profiler->trace->takeSpans());
  // A client takes Tenon's buffer, or comes back with one of that size.
  if (args.buffer)
    std::memmove(args.buffer, data->data(), data->size());
  else
    args.buffer = reinterpret_cast<uint8_t *>(data->data());
  args.buffer_size_in_bytes = data->size();
}

void tenon::pjrt::addProfilerEntries(PJRT_Api &api) {
  static PLUGIN_Profiler_Api entries = {
      .struct_size = sizeof entries,
      .error_destroy = [](auto *) {},
      .error_message = [](auto *args) { args->message_size = 0; }};
  serveProfiler(entries.error_get_code, [](auto &args) { args.code = PJRT_Error_Code_INTERNAL; });
  serveProfiler(entries.create, [](auto &args) { args.profiler = new PLUGIN_Profiler; });
  serveProfiler(entries.destroy, [](auto &args) {
    args.profiler->trace->stop();
    delete args.profiler;
  });
  serveProfiler(entries.start, [](auto &args) { Trace::start(args.profiler->trace); });
  serveProfiler(entries.stop, [](auto &args) { args.profiler->trace->stop(); });
  serveProfiler(entries.collect_data, [](auto &args) { collect(args); });
  static PJRT_Profiler_Extension extension = {
      {sizeof extension, PJRT_Extension_Type_Profiler, api.extension_start}, &entries};
  api.extension_start = &extension.base;
}
