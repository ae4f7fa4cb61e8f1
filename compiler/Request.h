#pragma once

#include "tenon/Options.h"

namespace tenon {

struct KernelLog;
struct Probes;
class Target;

/// What one compilation is asked for. The cache, the phases and the linker all read this one.
struct CompileRequest {
  CompileOptions options;
  /// The one that the options name.
  std::shared_ptr<const Target> target;
  /// If not null, the library is instrumented for a profiler, and this describes how.
  Probes *probes = nullptr;
  /// If not null, is told what was decided about each kernel. The code is the same.
  KernelLog *log = nullptr;
};

/// Finds the target. An error starts with `source`, the program's name, unless that is empty.
llvm::Expected<CompileRequest> makeRequest(CompileOptions options, llvm::StringRef source = "");

} // namespace tenon
