// Between Python's arrays and Tenon's. Everything here needs the GIL.
#pragma once

#include "Errors.h"

#include "tenon/Compiler.h"

#include "llvm/ADT/SmallBitVector.h"

namespace tenon::python {

/// Imports NumPy and ml_dtypes. Must come before the rest.
void initializeArrays();

std::optional<tenon_element> findElement(nb::handle dtype);

nb::handle getDtype(tenon_element element);

size_t countBytes(const Argument &array);
nb::object copyToNumpy(const Argument &array);

/// Views `value`, the argument at `position`, as a dense array, and copies it only if it is none.
/// The view lasts as long as `value` and `owner`. `type` is what the program expects.
Argument viewArgument(nb::handle value, size_t position, const tenon_type &type, nb::object &owner);

/// Views `value` as `viewArgument` does, for as long as `owner` lasts. With `isKept` it is copied,
/// since even a read-only array may change through another.
Weight viewWeight(std::string name, nb::handle value, bool isKept, nb::object &owner);

/// Whether `value` is a writable NumPy array with its elements at `data`, in memory of its own.
bool isOwnerOf(nb::handle value, const void *data);

/// For each of `arrays`, whether it shares memory with another.
llvm::SmallBitVector findOverlaps(llvm::ArrayRef<Argument> arrays);

/// Makes the arrays for one result. It keeps the memory of the last large one that Python dropped,
/// because fresh pages can cost more than the computation that fills them.
class ResultAllocator {
public:
  ResultAllocator();

  /// How much more memory an array of this size would take.
  size_t countFreshBytes(size_t bytes) const;

  /// A new uninitialized array, whose elements are at `data`.
  nb::object allocate(tenon_element element, llvm::ArrayRef<int64_t> shape, void *&data);

private:
  struct Block;
  std::shared_ptr<std::unique_ptr<Block>> spare;
};

} // namespace tenon::python
