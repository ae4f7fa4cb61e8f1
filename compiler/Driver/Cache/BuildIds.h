#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// The GNU build ids of a shared library that is loaded, and of all that it depends on. They are
/// read from memory, so they name the code that runs even if a file has been replaced since.
/// A hash of its code and constants stands for the id of a library that has none. None if one of
/// the libraries is not loaded.
std::optional<std::vector<std::string>> getBuildIds(const char *library);

/// Those of libTenon, and so of MLIR, of LLVM and of the libm that folds constants.
const std::optional<std::vector<std::string>> &getCompilerBuildIds();

} // namespace tenon
