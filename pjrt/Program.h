#pragma once

#include "pjrt/Host.h"
#include "pjrt/Interface.h"
#include "pjrt/Placement.h"
#include "tenon/Inspection.h"
#include "tenon/Profile.h"

#include <mutex>

namespace tenon::pjrt {

/// A library, with what a call of it needs.
struct Code {
  static llvm::Expected<Code> prepare(std::unique_ptr<HostedLibrary> hosted);

  const Library &getLibrary() const { return *hosted->library; }
  const tenon_function &getFunction() const { return **getLibrary().description().functions; }

  std::unique_ptr<HostedLibrary> hosted;
  size_t workspaceBytes = 0;
};

/// What runs in place of a program's code during a trace.
struct ProbedCode {
  /// If this is null, `refusal` says why, and there is no code.
  std::shared_ptr<const ProbedLibrary> probes;
  Code code;
  std::string refusal;
};

/// A program that is ready to run. What only JAX's tools want of it is compiled when they first
/// ask.
class Program {
public:
  /// Both results last as long as the program. The analysis has the keys of XLA's, and "program".
  llvm::Expected<llvm::ArrayRef<PJRT_NamedValue>> getAnalysis() const;
  const ProbedCode &getProbedCode() const;
  bool hasProbedCode() const;

  /// What messages call the source.
  std::string getSourceName() const { return "<" + interface.name + ">"; }

  std::string source, options;
  Placement placement;
  Interface interface;
  Code code;
  /// The library's arguments whose buffers a call deletes.
  std::vector<size_t> donations;
  /// Whether each device can run it alone, on replicas of the arguments that are its own.
  bool isSeparable = false;

private:
  /// Guards those below. No compilation runs under it, since one may wait for the host's own lock.
  mutable std::mutex mutex;
  mutable std::string text;
  mutable std::vector<PJRT_NamedValue> properties;
  mutable std::unique_ptr<const ProbedCode> probedCode;
};

} // namespace tenon::pjrt
