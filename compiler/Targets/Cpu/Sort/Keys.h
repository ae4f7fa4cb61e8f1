#pragma once

#include "mlir/IR/Builders.h"

namespace tenon::sorting {

/// A function of one element of each operand, by whose total order a comparator goes.
struct Key {
  /// The comparator's value of the function, on either of its two sides.
  mlir::Value value;
  bool isDescending;

  unsigned getBits() const;
  /// An i64, or a vector of them, of `getBits()` bits whose unsigned order is that of the
  /// comparator.
  mlir::Value emit(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange elements) const;
};

int64_t countBits(llvm::ArrayRef<Key> keys);
/// Keys of up to 64 bits in all, side by side in an i64 or in a vector of them.
mlir::Value emitPackedKeys(mlir::ImplicitLocOpBuilder &b, llvm::ArrayRef<Key> keys,
                           mlir::ValueRange elements);

/// The keys that `comparator` compares, the most significant first. Empty unless it is a strict,
/// lexicographic comparison of integers, or of floats in their total order.
llvm::SmallVector<Key> findKeys(mlir::Region &comparator);

/// Whether `comparator` would have keys if it compared floats in their total order.
bool hasKeysButForNaNs(mlir::Region &comparator);

} // namespace tenon::sorting
