#pragma once

#include "Codegen/Probes/Probes.h"

#include "tenon/Compiler.h"

namespace tenon {

/// Owns what the probes of one instrumented library point at, so it must outlast every call.
class Profiler {
public:
  Profiler() = default;
  Profiler(const Profiler &) = delete;
  Profiler &operator=(const Profiler &) = delete;

  using GetArguments =
      llvm::function_ref<llvm::Expected<llvm::ArrayRef<Argument>>(llvm::ArrayRef<tenon_type>)>;

  /// Compiles `source` with probes, once; if it is polymorphic, for what `getArguments` gives. The
  /// library holds addresses in this process, so it bypasses the cache and must not be saved.
  llvm::Expected<std::shared_ptr<Library>>
  compile(llvm::MemoryBufferRef source, CompileOptions options, GetArguments getArguments);

  Probes probes;
};

} // namespace tenon
