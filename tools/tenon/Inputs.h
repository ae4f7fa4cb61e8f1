// Gives the arrays of each `--input` to the arguments, as docs/reference/cli.md describes.
#pragma once

#include "Base/Arrays/Array.h"

namespace tenon::cli {

/// There is a name, which may be empty, for each type. The count and the types are checked later.
llvm::Expected<std::vector<Array>> readInputs(llvm::ArrayRef<std::string> inputs,
                                              llvm::ArrayRef<tenon_type> types,
                                              llvm::ArrayRef<std::string> names);

} // namespace tenon::cli
