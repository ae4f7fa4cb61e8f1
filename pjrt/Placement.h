#pragma once

#include "pjrt/Elements.h"

namespace tenon::pjrt {

/// All that Tenon takes from XLA's `CompileOptionsProto`.
struct Placement {
  static llvm::Expected<Placement> read(llvm::StringRef options);

  /// The id of the device that runs each partition.
  Extents devices;
  /// A `DeviceAssignmentProto` that says so.
  std::string assignment;
  /// Whether it has any of what JAX calls `compiler_options`.
  bool hasOverrides = false;
};

} // namespace tenon::pjrt
