// What an instrumented library and its profiler share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// A probe calls `enter(data, site)` on the call's own thread, unless `enter` is null.
struct ProbeHook {
  void (*enter)(void *data, int64_t site) = nullptr;
  void *data = nullptr;
};

/// What one launch has to do, at the least.
struct Work {
  /// Unknown for code that is not StableHLO.
  std::optional<double> flops;
  /// Those of `flops` that are on 64-bit numbers, of which a vector holds half as many.
  double wideFlops = 0;
  /// Those of `flops` that are roots, powers, logarithms or the like.
  double transcendentals = 0;
  double bytes = 0;
};

/// A kernel, a native kernel on certain types, or a copy of a certain size.
struct Routine {
  std::string name, description;
  /// Unknown if it depends on run-time extents that were not given.
  std::optional<Work> work;
};

/// A place in the program that launches a routine.
struct ProbeSite {
  size_t routine;
  std::string origin;
  std::vector<std::string> composites;
};

struct Probes {
  /// The number of the site and the routine that stand for all the code between launches.
  static constexpr int64_t kRest = 0;

  /// The file that the program came from.
  std::string source;
  ProbeHook hook;
  /// The shape of each argument in the calls to come, if that is known and the program's is not.
  std::vector<std::vector<int64_t>> shapes;
  std::vector<Routine> routines = {{"other", "scalar code, loop control and the call itself"}};
  std::vector<ProbeSite> sites = {{kRest}};
};

} // namespace tenon
