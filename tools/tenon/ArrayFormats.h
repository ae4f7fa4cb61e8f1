// The forms in which the command line reads and writes arrays.
#pragma once

#include "Support/Array.h"

namespace tenon::cli {

/// Reads `2x2xf32=1,2,3,4`. One value fills the whole array.
llvm::Expected<Array> parseInlineArray(llvm::StringRef text);
/// Writes the form that parseInlineArray reads, with an ellipsis after `limit` elements.
void printInlineArray(const Array &array, size_t limit, llvm::raw_ostream &out);

bool isNpy(llvm::StringRef content);
/// NumPy saves the types of ml_dtypes as plain bytes. Those are read as `expected`, if it fits.
llvm::Expected<Array> readNpy(llvm::StringRef content, std::optional<tenon_element> expected);
std::string writeNpy(const Array &array);

bool isNpz(llvm::StringRef content);
/// Passes each member's content to `visit`, in stored order.
llvm::Error readNpz(llvm::StringRef content,
                    llvm::function_ref<llvm::Error(llvm::StringRef)> visit);
llvm::Expected<std::string> writeNpz(llvm::ArrayRef<Array> arrays);

} // namespace tenon::cli
