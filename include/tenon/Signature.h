#pragma once

#include "tenon/runtime.h"

#include <string>
#include <vector>

namespace tenon {

/// The arrays that a program takes and returns. The types have no formulas, and their extents last
/// as long as the module.
struct Signature {
  std::vector<tenon_type> arguments, results;
  /// Such as "cache.0.keys". Empty where the program gives none.
  std::vector<std::string> argumentNames;

  /// Whether an argument has a `?`.
  bool isPolymorphic() const;
};

} // namespace tenon
