#pragma once

#include "pjrt/Client.h"
#include "pjrt/Interface.h"
#include "pjrt/Placement.h"

#include <atomic>

namespace tenon::pjrt {

/// A program that is ready to run. Nothing in it changes.
struct Program {
  const tenon_function &getFunction() const { return **code->library->description().functions; }

  std::string source, options;
  Placement placement;
  Interface interface;
  std::unique_ptr<HostedLibrary> code;
  size_t workspaceBytes = 0;
  /// The library's arguments whose buffers a call deletes.
  std::vector<size_t> donations;
  /// Whether each device can run it alone, on replicas of the arguments that are its own.
  bool isSeparable = false;
};

} // namespace tenon::pjrt

struct PJRT_LoadedExecutable {
  std::shared_ptr<const tenon::pjrt::Program> program;
  std::vector<PJRT_Device *> devices;
  std::atomic<bool> isDeleted = false;
};
