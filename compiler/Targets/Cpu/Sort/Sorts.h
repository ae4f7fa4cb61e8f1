// The stable sorts. Each takes one row of all operands, in scratch memory.
#pragma once

#include "Codegen/Kernel/Evaluator.h"
#include "Targets/Cpu/Sort/Keys.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon::sorting {

/// Scratch memory for some elements of each operand, from `width` rows side by side.
class Columns {
public:
  Columns(Evaluator &b, mlir::ValueRange operands, const Index &capacity, int64_t width = 1);

  /// The element of each operand at `position`.
  Values get(const Index &position) const;
  void set(const Index &position, mlir::ValueRange elements) const;

private:
  struct Column {
    mlir::Value pointer;
    mlir::Type element;
  };
  Index getOffset(const Index &position) const { return position * width + b.indices.lanes(width); }

  Evaluator &b;
  int64_t width;
  llvm::SmallVector<Column> columns;
};

/// Reads or writes each operand's element, or vector of elements, at a position in a row.
using Reader = llvm::function_ref<Values(const Index &)>;
using Writer = llvm::function_ref<void(const Index &, mlir::ValueRange)>;

/// The elements of a row whose keys are computed at a time.
constexpr int64_t kKeyWidth = 16;
/// Covers a row with vectors of positions, of which the last may overlap the one before. A row that
/// may be shorter than a vector is taken one position at a time.
void forVectors(Evaluator &b, const Index &length, llvm::function_ref<void(const Index &)> body);
/// What `read` gives, with a lane for each of `positions`.
Values readVectors(Evaluator &b, Reader read, const Index &positions);

/// Whether the comparator puts the elements `first` before the elements `second`.
mlir::Value emitPrecedes(Evaluator &b, mlir::Region &comparator, mlir::ValueRange first,
                         mlir::ValueRange second);

/// Gives the position in the columns of the element that comes at a rank.
using Order = std::function<Index(const Index &rank)>;

/// Works with any comparator. The columns must have room for twice the length.
Order emitMergeSort(Evaluator &b, const Columns &columns, const Index &length,
                    mlir::Region &comparator);

/// The numbers of elements for which a radix sort is possible, and the faster.
Interval getRadixSortCounts(llvm::ArrayRef<Key> keys);
/// `length` is at least 1 and at most `capacity`.
Order emitRadixSort(Evaluator &b, const Columns &columns, const Index &length,
                    const Index &capacity, llvm::ArrayRef<Key> keys);

/// Whether `emitBisection` takes these keys, in rows of this length.
bool fitsBisection(llvm::ArrayRef<Key> keys, const Index &length);
/// Writes the ranks from `begin` up to `end`, in about linear time if they are few.
void emitBisection(Evaluator &b, stablehlo::SortOp op, Reader read, Writer write, int64_t length,
                   int64_t begin, int64_t end, llvm::ArrayRef<Key> keys);

} // namespace tenon::sorting
