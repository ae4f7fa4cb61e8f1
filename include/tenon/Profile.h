// Where a call's time goes. docs/guide/diagnose.md describes the numbers.
#pragma once

#include "tenon/Compiler.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace tenon {

/// Times are in seconds, and for one call.
struct Profile {
  /// The most that the call's threads can do, as measured.
  struct Machine {
    int32_t threads;
    /// In f32 multiply-adds on registers, each of which counts two.
    double flopsPerSecond;
    /// Read from more memory than the caches hold.
    double bytesPerSecond;
  };

  /// A kernel, a native kernel on certain types, the copies of one size, or all other code.
  struct Row {
    /// The limit of the machine that a row comes nearer to.
    struct Limit {
      enum class Kind { Fma, Read } kind;
      double fraction;
    };

    std::string name, description;
    /// None for the other code.
    std::optional<int64_t> launches;
    double seconds;
    /// Of the time of all rows, from 0 to 1.
    double share;
    /// Absent if the work is unknown or nil, or a launch is too short to time.
    std::optional<double> flopsPerSecond, bytesPerSecond;
    std::optional<Limit> limit;
    /// The places that launch it, and the composites that those are in.
    std::vector<std::string> origins, composites;
  };

  Machine machine;
  /// The median with the probes off. Absent if the call is too long to repeat.
  std::optional<double> callSeconds;
  /// How many calls were timed with the probes on.
  int64_t calls;
  int64_t probesPerCall;
  double secondsPerProbe;
  /// The slowest first. Their times leave out the probes.
  std::vector<Row> rows;
  /// What the trace lacks, if one was written. Empty if it has every launch.
  std::string traceNote;
};

struct ProfileOptions {
  GetInputs getInputs;
  CallOptions call;
  /// If not empty, gets the launches of one call in Chrome's trace-event format.
  std::string traceFile;
  /// If not null, is shown the results for the inputs. Otherwise each call updates a copy of the
  /// donated arguments in place, as a user's repeated calls would.
  std::function<llvm::Error(llvm::ArrayRef<Argument>)> onResults;
};

/// Compiles `source` with a probe around each kernel, past the cache, and calls it for about a
/// second.
llvm::Expected<Profile> profileProgram(llvm::MemoryBufferRef source, const CompileOptions &options,
                                       const ProfileOptions &how = {},
                                       const CallingConvention &convention = {});

/// The report of `tenon profile`.
void printProfile(const Profile &profile, llvm::raw_ostream &out);

/// All of it, with keys in snake case.
llvm::json::Value toJSON(const Profile &profile);

} // namespace tenon
