#pragma once

#include "tenon/Library.h"

namespace tenon {

size_t getElementAlignment(tenon_element element);

/// The C type of the element, or of each half of a complex one. For a float that C lacks, it is the
/// unsigned integer that holds its bits.
llvm::StringRef getElementCType(tenon_element element);

/// As `getElementFfiType` and `findFfiElement`, but also for the elements that XLA packs into part
/// of a byte. Only Python's callbacks get those, with a byte for each.
int32_t getUnpackedFfiType(tenon_element element);
std::optional<tenon_element> findUnpackedFfiElement(int32_t ffiType);

/// Checks the arguments' count, elements and shapes.
llvm::Error checkArguments(llvm::ArrayRef<Argument> arguments, llvm::ArrayRef<tenon_type> types);

} // namespace tenon
