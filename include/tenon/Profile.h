// Where a call's time goes. docs/guide/diagnose.md describes the numbers.
#pragma once

#include "tenon/Compiler.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace tenon {

struct Probes;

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
  /// Times the library that reads its sizes at run time, and not one for the inputs' shapes.
  bool dynamic = false;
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

/// A program with a probe around each kernel, for a profiler that watches the user's own calls.
class ProbedLibrary {
public:
  /// A place that launches a kernel, a native kernel or a copy.
  struct Site {
    std::string name, description, origin;
    std::vector<std::string> composites;
    std::optional<double> flops, bytes;
  };

  struct Recording {
    /// Times are in nanoseconds, as `now` gives them.
    struct Launch {
      size_t site;
      int64_t start, end;
    };

    /// Launches beyond this many are only counted.
    size_t limit = 0;
    std::vector<Launch> launches;
    size_t launchCount = 0;
  };

  /// Goes past the cache. It refuses a program with a native kernel that may keep state, which this
  /// library could not share with the one that it stands in for.
  static llvm::Expected<std::shared_ptr<const ProbedLibrary>>
  compile(llvm::MemoryBufferRef source, const CompileOptions &options = {});

  /// Nanoseconds since 1970.
  static int64_t now();

  /// `call` calls `library` on this thread. Of several devices, the first one is recorded.
  llvm::Error record(llvm::function_ref<llvm::Error()> call, Recording &recording) const;

  /// It may be called only while this object lives.
  std::shared_ptr<Library> library;
  std::vector<Site> sites;

private:
  std::shared_ptr<Probes> probes;
};

} // namespace tenon
