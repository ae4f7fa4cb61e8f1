#pragma once

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/bit.h"

namespace tenon {

/// Whether a file of bytecode has been sound so far. Only its first fault is reported.
class Soundness {
public:
  explicit Soundness(mlir::Location loc) : loc(loc) {}

  explicit operator bool() const { return intact; }
  mlir::MLIRContext *context() const { return loc.getContext(); }

  mlir::InFlightDiagnostic refuse(const llvm::Twine &why = "it is damaged or cut short") {
    mlir::InFlightDiagnostic error = mlir::emitError(loc);
    if (std::exchange(intact, false))
      error << "cannot read this MLIR bytecode: " << why.str();
    else
      error.abandon();
    return error;
  }

private:
  mlir::Location loc;
  bool intact = true;
};

/// Reads a part of a file of bytecode. After the file's first fault, every number is 0.
class Cursor {
public:
  Cursor(llvm::StringRef bytes, Soundness &file) : rest(bytes), file(&file) {}

  bool hasMore() const { return *file && !rest.empty(); }
  llvm::StringRef peek() const { return rest; }

  llvm::StringRef take(uint64_t size) {
    if (size > rest.size())
      file->refuse();
    if (!*file)
      return {};
    return std::exchange(rest, rest.drop_front(size)).take_front(size);
  }

  uint8_t byte() {
    llvm::StringRef taken = take(1);
    return taken.empty() ? 0 : taken.front();
  }

  /// The first byte's trailing zeros count the bytes that follow.
  uint64_t number() {
    uint8_t first = byte();
    unsigned following = llvm::countr_zero(first);
    uint64_t high = 0;
    for (auto [index, next] : llvm::enumerate(take(following).bytes()))
      high |= uint64_t(next) << 8 * index;
    return first ? high << (7 - following) | first >> (following + 1) : high;
  }

  /// A number whose lowest bit is a flag.
  std::pair<uint64_t, bool> flagged() {
    uint64_t both = number();
    return {both >> 1, both & 1};
  }

  /// Skips the padding up to a multiple of `alignment` bytes from `start`.
  void align(uint64_t alignment, const char *start) {
    if (!llvm::isPowerOf2_64(alignment))
      file->refuse();
    else
      take(-uint64_t(rest.data() - start) & (alignment - 1));
  }

  /// Stops at the first fault. `action` must read something, so that the file bounds the time.
  void repeat(uint64_t count, llvm::function_ref<void()> action) {
    for (uint64_t i = 0; i < count && *file; ++i)
      action();
  }

  /// The element at `index`, or null.
  template <typename Table>
  auto *find(Table &table, uint64_t index) {
    if (index >= table.size())
      file->refuse();
    return *file ? &table[index] : nullptr;
  }

private:
  llvm::StringRef rest;
  Soundness *file;
};

} // namespace tenon
