// Loops over whole vectors with exact edges, and the register shuffles that products need.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon::contraction {

constexpr int64_t kCacheLine = 64;

/// One of the blocks into which an extent is cut. Only the last may be shorter than the others.
struct Span {
  /// The whole of `extent`.
  explicit Span(const Index &extent) : count(extent), extent(extent) {}
  /// Block `number`, when blocks have `size` members.
  Span(const Index &extent, int64_t size, const Index &number);
  /// The same when blocks have a run-time number of `units`, each of `unit` members.
  Span(const Index &extent, const Index &units, int64_t unit, const Index &number);

  /// What is left when `count` is divided by `divisor`, if that is always 0 or one constant.
  std::optional<int64_t> getRemainder(int64_t divisor) const;

  Index begin;
  Index count;

private:
  Index extent;
  /// It divides the size of the blocks.
  int64_t size = 0;
};

/// Covers `span` with chunks of `size`, and what is left with one shorter chunk or, if its length
/// is known only at run time, with chunks of 1. `body` gets each chunk's distance from the span's
/// beginning and its length.
void forChunks(KernelBuilder &b, const Span &span, int64_t size,
               llvm::function_ref<void(const Index &, int64_t)> body);
Values forChunks(KernelBuilder &b, const Span &span, int64_t size, mlir::ValueRange initial,
                 llvm::function_ref<Values(const Index &, int64_t, mlir::ValueRange)> body);

/// Like forChunks, but what a run-time length leaves is first taken in narrower vectors.
/// `width` is a power of two.
void forVectors(KernelBuilder &b, const Span &span, int64_t width,
                llvm::function_ref<void(const Index &, int64_t)> body);

/// The work is worth several tasks, and cannot be divided.
inline constexpr Reason kOnePiece{
    Reason::Tasks, "one-piece",
    "the work is a single row, block or vector, so threads cannot share it"};

/// Runs `body` for each number below `count`, on the call's threads if `parallel`.
void forTasks(KernelBuilder &b, const Index &count, bool parallel,
              llvm::function_ref<void(const Index &)> body);

/// Runs `body` for each of `count` items, in as many tasks as `cycles` an item are worth.
void forItems(KernelBuilder &b, const Index &count, double cycles,
              llvm::function_ref<void(const Index &)> body);

/// How many of a run-time `count` of items, of `cycles` each, make one task.
Index countItemsPerTask(KernelBuilder &b, const Index &count, double cycles);

/// Work below this many cycles ends sooner on one thread.
constexpr double kParallelCycles = 24000;
/// The cycles that repay one more task, once the threads are awake.
constexpr double kTaskCycles = kParallelCycles / 4;
/// More tasks than this balance the threads no better.
constexpr double kMaxTasks = 128;

int64_t getBytes(mlir::Type element);
mlir::Value emitZero(KernelBuilder &b, mlir::Type element, int64_t width);
mlir::Value emitAdd(KernelBuilder &b, mlir::Value x, mlir::Value y);
/// x * y + sum, where a scalar factor stands for all the lanes of `sum`.
mlir::Value emitMultiplyAdd(KernelBuilder &b, mlir::Value x, mlir::Value y, mlir::Value sum);

/// Fills `value` up to `width` lanes with zeros.
mlir::Value padWithZeros(KernelBuilder &b, mlir::Value value, int64_t width);
/// Transposes a square of vectors whose side is a power of two.
void transpose(KernelBuilder &b, llvm::MutableArrayRef<mlir::Value> rows);
/// Lane i of the result is the sum of the lanes of `vectors[i]`, whose width is a power of two and
/// no less than their number.
mlir::Value sumLanes(KernelBuilder &b, llvm::ArrayRef<mlir::Value> vectors);

mlir::Value advance(KernelBuilder &b, mlir::Value pointer, const Index &offset, mlir::Type element);
/// Asks for a cache line. Nothing is read, so the address may lie anywhere.
void prefetch(KernelBuilder &b, mlir::Value pointer, const Index &offset, mlir::Type element);
/// Asks for the lines of `count` consecutive elements.
void prefetchRun(KernelBuilder &b, mlir::Value pointer, const Index &offset, int64_t count,
                 mlir::Type element);

/// At least `count` elements, and an odd number of cache lines. Arrays that lie so far apart are
/// spread over all the sets of a cache.
int64_t spreadPitch(int64_t count, mlir::Type element);

} // namespace tenon::contraction
