// Arrays of any element type that own their memory.
#pragma once

#include "tenon/Library.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// How the numbers of an element type are held.
struct Format {
  explicit Format(tenon_element element);

  enum Kind : char { Bool = 'b', Signed = 'i', Unsigned = 'u', Real = 'f', Complex = 'c' } kind;
  /// The width of an integer, or of each part of any other number.
  unsigned bits;
  /// Null for booleans and integers.
  const llvm::fltSemantics *semantics = nullptr;

  unsigned parts() const { return kind == Complex ? 2 : 1; }
  unsigned partBytes() const { return llvm::divideCeil(bits, 8); }
};

/// APFloat's own conversion makes the NaN of f8E8M0FNU an infinity.
inline double toDouble(const llvm::APFloat &value) {
  return value.isNaN() ? std::numeric_limits<double>::quiet_NaN() : value.convertToDouble();
}

/// A dense row-major array.
class Array {
public:
  /// The size of such an array, or an error if it is past the limits.
  static llvm::Expected<size_t> countBytes(tenon_element element, llvm::ArrayRef<int64_t> shape);
  /// An array whose elements are not yet set.
  static llvm::Expected<Array> allocate(tenon_element element, llvm::ArrayRef<int64_t> shape);

  tenon_element element;
  llvm::SmallVector<int64_t> shape;

  size_t size() const { return bytes().size() / getElementSize(element); }
  llvm::MutableArrayRef<char> bytes() const { return storage->getBuffer(); }
  Argument view() const { return {element, shape, bytes().data()}; }

  /// The bits of number `index`, where a complex element counts as two numbers.
  llvm::APInt getPart(const Format &format, size_t index) const;
  void setPart(const Format &format, size_t index, uint64_t bits);

private:
  Array() = default;
  std::unique_ptr<llvm::WritableMemoryBuffer> storage;
};

std::vector<Argument> viewArrays(llvm::ArrayRef<Array> arrays);

/// An array that suits a typical model as a weight or an input. Equal seeds give equal arrays.
llvm::Expected<Array> makeRandomArray(tenon_element element, llvm::ArrayRef<int64_t> shape,
                                      uint64_t seed);

struct RandomRange {
  /// For floating-point numbers.
  double low, high;
  /// Integers are from 0 to below 2 to this power, or as large as their type allows.
  unsigned integerBits = 1;
};

llvm::Expected<Array> makeRandomArray(tenon_element element, llvm::ArrayRef<int64_t> shape,
                                      uint64_t seed, RandomRange range);

} // namespace tenon
