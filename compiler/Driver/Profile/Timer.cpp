#include "Driver/Profile/Timer.h"

#include "Base/Support/Stopwatch.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"

#include <emmintrin.h>
#include <thread>

using namespace llvm;
using namespace tenon;

namespace {

/// Calls are repeated for this long, in samples of at least that long.
constexpr double kTotalSeconds = 1, kSampleSeconds = 2e-3;
/// Slower calls go on to this many samples, for no longer than a long call, which is not repeated.
constexpr size_t kFewestSamples = 7;
constexpr double kLongCallSeconds = 3;

using Call = function_ref<Error()>;

/// Charges the time from each probe to the next to the site that the first one entered. Each such
/// interval holds the cost of one probe.
class Clock {
public:
  struct Tally {
    double seconds = 0;
    int64_t intervals = 0;
  };

  Clock(size_t siteCount, size_t traceLength) : tallies(siteCount), trace(traceLength) {}

  /// Runs `work` with `hook` pointing at this clock.
  Error watch(ProbeHook &hook, Call work) {
    hook = {[](void *self, int64_t site) { static_cast<Clock *>(self)->enter(site); }, this};
    scope_exit unhook([&] { hook = {}; });
    stopwatch = {};
    Error error = work();
    enter(Probes::kRest);
    trace.resize(traced);
    return error;
  }

  std::vector<Tally> tallies;
  std::vector<Timings::Launch> trace;
  /// The time of the last probe.
  double last = 0;

private:
  void enter(int64_t site) {
    // The first of several devices runs on the caller's thread, and stands for them all.
    if (std::this_thread::get_id() != caller)
      return;
    double now = stopwatch.seconds();
    tallies[current].seconds += now - last;
    ++tallies[current].intervals;
    if (traced < trace.size() && current != Probes::kRest)
      trace[traced++] = {current, last, now};
    current = site;
    last = now;
    // Otherwise a short kernel would run alongside the end of the probe, and seem to take no time.
    _mm_lfence();
  }

  std::thread::id caller = std::this_thread::get_id();
  Stopwatch stopwatch;
  int64_t current = Probes::kRest;
  size_t traced = 0;
};

double getMedian(std::vector<double> samples) {
  sort(samples);
  return samples[samples.size() / 2];
}

/// The time from one probe to the next when nothing lies between them.
double measureProbe() {
  constexpr int kProbes = 200;
  ProbeHook hook;
  Clock clock(/*siteCount=*/1, /*traceLength=*/0);
  cantFail(clock.watch(hook, [&] {
    // The compiler must call it as the library does, without knowing what it is.
    volatile auto enter = hook.enter;
    for (int i = 1; i < kProbes; ++i)
      enter(hook.data, Probes::kRest);
    return Error::success();
  }));
  return clock.last / kProbes;
}

class Sampler {
public:
  Sampler(Probes &probes, Call call)
      : probes(probes), call(call), routineSamples(probes.routines.size()) {}

  Expected<Timings> run() {
    Clock first(probes.sites.size(), kMaxTracedLaunches);
    if (Error error = first.watch(probes.hook, call))
      return error;
    if (first.last > kLongCallSeconds) {
      addSample(first, /*calls=*/1);
      return summarize(first);
    }
    int64_t batch = 1;
    for (Stopwatch total; !hasEnough(total.seconds());) {
      Stopwatch stopwatch;
      if (Error error = sample(batch))
        return error;
      if (stopwatch.seconds() < kSampleSeconds)
        batch *= 2;
    }
    Clock last(probes.sites.size(), kMaxTracedLaunches);
    if (Error error = last.watch(probes.hook, call))
      return error;
    return summarize(last);
  }

private:
  bool hasEnough(double seconds) const {
    size_t count = unprobedSamples.size();
    return count > 0 && seconds > (count < kFewestSamples ? kLongCallSeconds : kTotalSeconds);
  }

  /// Probes are off and on in turn, so that both see the machine in the same state.
  Error sample(int64_t batch) {
    auto repeat = [&]() -> Error {
      for (int64_t i = 0; i < batch; ++i)
        if (Error error = call())
          return error;
      return Error::success();
    };
    Stopwatch stopwatch;
    if (Error error = repeat())
      return error;
    unprobedSamples.push_back(stopwatch.seconds() / batch);
    Clock clock(probes.sites.size(), /*traceLength=*/0);
    if (Error error = clock.watch(probes.hook, repeat))
      return error;
    addSample(clock, batch);
    return Error::success();
  }

  void addSample(const Clock &clock, int64_t calls) {
    constexpr int kProbeTrials = 9;
    std::vector<double> trials(kProbeTrials);
    std::ranges::generate(trials, measureProbe);
    double probe = probeSamples.emplace_back(getMedian(trials));
    for (std::vector<double> &samples : routineSamples)
      samples.push_back(0);
    for (auto [site, tally] : zip_equal(probes.sites, clock.tallies))
      routineSamples[site.routine].back() += (tally.seconds - probe * tally.intervals) / calls;
    timedCalls += calls;
  }

  Timings summarize(Clock &traced) const {
    Timings timings{.calls = timedCalls,
                    .secondsPerProbe = getMedian(probeSamples),
                    .trace = std::move(traced.trace),
                    .tracedSeconds = traced.last};
    for (const std::vector<double> &samples : routineSamples)
      timings.seconds.push_back(std::max(0.0, getMedian(samples)));
    for (const Clock::Tally &tally : traced.tallies)
      timings.launches.push_back(tally.intervals);
    timings.probeCount = sum_of(timings.launches) - 1;
    if (!unprobedSamples.empty())
      timings.unprobedSeconds = getMedian(unprobedSamples);
    return timings;
  }

  Probes &probes;
  Call call;
  std::vector<std::vector<double>> routineSamples;
  std::vector<double> unprobedSamples, probeSamples;
  int64_t timedCalls = 0;
};

} // namespace

Expected<Timings> tenon::timeCalls(Probes &probes, Call call) {
  return Sampler(probes, call).run();
}
