#pragma once

#include "pjrt/Tiling.h"
#include "tenon/Signature.h"

namespace tenon::pjrt {

/// A program's signature in PJRT's terms.
struct Interface {
  static llvm::Expected<Interface> read(const Signature &signature, size_t deviceCount);

  /// An argument or a result. A token is one here, and none in the library.
  struct Port {
    Tiling tiling;
    /// An index into kMemoryKinds.
    int memoryKind;
    bool isDonated;
  };

  /// A module that has just the shards' types and the shardings, in the form that XLA gives them to
  /// a program that it has partitioned.
  std::string describePartition() const;

  std::string name;
  std::vector<Port> arguments, results;
  /// Where the library's arguments and results are among those.
  std::vector<size_t> argumentPorts, resultPorts;
  size_t callbackCount = 0;
};

} // namespace tenon::pjrt
