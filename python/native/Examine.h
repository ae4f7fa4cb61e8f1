// `inspect`, `verify` and `profile`. Each gives its report as text and as JSON.
#pragma once

#include "Compilation.h"

namespace tenon::python {

/// None for random ones.
using Inputs = std::optional<nb::tuple>;

/// If a valid program cannot be compiled, the text ends with the error.
nb::tuple inspect(Compilation &compilation, const Source &source, Inputs inputs);

/// A check that fails is in the report, and is not raised.
nb::tuple verify(Compilation &compilation, const Source &source, Inputs inputs,
                 std::optional<double> tolerance);

nb::tuple profile(Compilation &compilation, const Source &source, Inputs inputs,
                  const std::filesystem::path &trace, bool dynamic);

} // namespace tenon::python
