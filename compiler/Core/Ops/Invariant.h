// Checks of the compiler's own reasoning. Tenon and MLIR are built with NDEBUG, where `assert` is
// nothing and a broken invariant would be a crash or a wrong number.
#pragma once

#include "mlir/IR/Location.h"

#include <source_location>

namespace tenon {

/// Abandons the compilation, which then fails with an internal error at `loc` of the user's
/// program. No destructors run on the way, as when memory runs out.
[[noreturn]] void failInternally(mlir::Location loc, const char *expected,
                                 std::source_location check = std::source_location::current());

/// `expected` completes the sentence "Tenon expected ...".
inline void ensure(bool holds, mlir::Location loc, const char *expected,
                   std::source_location check = std::source_location::current()) {
  if (!holds)
    failInternally(loc, expected, check);
}

template <typename T>
T ensure(std::optional<T> value, mlir::Location loc, const char *expected,
         std::source_location check = std::source_location::current()) {
  ensure(value.has_value(), loc, expected, check);
  return std::move(*value);
}

} // namespace tenon
