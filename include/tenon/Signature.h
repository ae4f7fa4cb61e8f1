#pragma once

#include "tenon/Sharding.h"
#include "tenon/runtime.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// What a caller must know of a program.
struct Signature {
  /// An argument or a result as the program has it, with each tuple as its leaves.
  struct Port {
    /// Its position among `arguments` or `results`. None for a token, which no caller passes.
    std::optional<size_t> array;
    /// Set only if `Module::signature` was given the number of devices.
    Sharding sharding;
    /// Whether the program may use up the argument's memory.
    bool isDonated = false;
    /// As JAX asks for them, such as "{0,1}" and "pinned_host". Empty if it does not.
    std::string layout, memoryKind;
  };

  struct Op {
    std::string name;
    /// None for a custom call.
    std::optional<int32_t> version;

    auto operator<=>(const Op &) const = default;
  };

  /// The arrays that it takes and returns. The types have no formulas, and their extents last as
  /// long as the module.
  std::vector<tenon_type> arguments, results;
  /// Such as "cache.0.keys". Empty where the program gives none.
  std::vector<std::string> argumentNames;
  std::vector<Port> argumentPorts, resultPorts;
  /// Whether it is written for one device of several. The arrays are then those of all devices,
  /// stacked along a new first dimension, and have no shardings.
  bool isPerDevice = false;

  /// Such as "jit_step". Empty if the module has none.
  std::string moduleName;
  /// The distinct composites and custom calls of the module, reached or not, sorted.
  std::vector<Op> namedOps;
  /// JAX numbers its Python callbacks from 0 to below this.
  size_t callbackCount = 0;

  /// Whether an argument has a `?`.
  bool isPolymorphic() const;
};

} // namespace tenon
