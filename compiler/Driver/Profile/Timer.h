#pragma once

#include "Codegen/Probes/Probes.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace tenon {

/// The most launches that a trace holds.
constexpr size_t kMaxTracedLaunches = 100'000;

/// Times are in seconds, and all is for one call.
struct Timings {
  /// The median of each routine, less the cost of the probes.
  std::vector<double> seconds;
  /// Of each site.
  std::vector<int64_t> launches;
  /// How many calls were timed with the probes on.
  int64_t calls = 0;
  /// The median with the probes off. Missing if the call is too long to repeat.
  std::optional<double> unprobedSeconds;
  int64_t probeCount = 0;
  double secondsPerProbe = 0;

  /// The first launches of the last call, as the clock saw them.
  struct Launch {
    int64_t site;
    double start, end;
  };
  std::vector<Launch> trace;
  double tracedSeconds = 0;
};

/// Repeats `call`, which runs the library that `probes` describes, for about a second.
llvm::Expected<Timings> timeCalls(Probes &probes, llvm::function_ref<llvm::Error()> call);

} // namespace tenon
