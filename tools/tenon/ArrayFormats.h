// The forms in which the command line reads and writes arrays.
#pragma once

#include "Base/Arrays/Array.h"
#include "Base/Arrays/NumpyFiles.h"

namespace tenon::cli {

/// Reads `2x2xf32=1,2,3,4` or `2x2xf32=[[1 2] [3 4]]`. One value fills the whole array.
llvm::Expected<Array> parseInlineArray(llvm::StringRef text);
/// Writes the form that parseInlineArray reads, with an ellipsis after `limit` elements.
void printInlineArray(const Array &array, size_t limit, llvm::raw_ostream &out);

} // namespace tenon::cli
