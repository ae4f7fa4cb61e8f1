// Where the elements of an array lie.
#pragma once

#include "pjrt/Elements.h"
#include "pjrt/Storage.h"

namespace tenon::pjrt {

/// The bytes from one element to the next along each axis, or nothing for a dense row-major array.
class Strides {
public:
  Strides() = default;
  Strides(const ArrayType &type, llvm::ArrayRef<int64_t> bytes);
  static llvm::Expected<Strides> get(const ArrayType &type, const PJRT_Buffer_MemoryLayout *layout);

  bool operator==(const Strides &) const = default;
  bool isDense() const { return bytes.empty(); }
  Extents getBytes(const ArrayType &type) const;

private:
  Extents bytes;
};

void copyElements(const ArrayType &type, const char *from, const Strides &fromStrides, char *to,
                  const Strides &toStrides);

struct View {
  /// A dense and uninitialized one.
  static llvm::Expected<View> allocate(const ArrayType &type);
  static llvm::Expected<View> allocate(const ArrayType &type, size_t &untouchedBytes);
  /// A dense one with these elements.
  static llvm::Expected<View> copy(const ArrayType &type, const char *data, const Strides &strides);

  std::shared_ptr<Storage> storage;
  char *data = nullptr;
  Strides strides;
};

/// Compares the elements' bits.
bool areEqual(const ArrayType &type, const View &first, const View &second);

} // namespace tenon::pjrt
