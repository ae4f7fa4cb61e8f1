#pragma once

#include "Codegen/Kernel/Observer.h"
#include "Codegen/Processor.h"
#include "Core/Index/Index.h"
#include "Core/Scalar/Lanes.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/SetVector.h"

namespace tenon {

using Values = llvm::SmallVector<mlir::Value>;

/// Writes loops, addresses and memory accesses from Indices. An Index that includes
/// `indices.lanes(w)` stands for w values at once and gives vectors; any other gives scalars.
///
/// What was emitted is remembered until its region ends, so make regions through this class.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(mlir::Location loc, const Processor &target);
  virtual ~KernelBuilder() = default;

  /// The i64, or vector of i64, that `index` stands for.
  mlir::Value emit(const Index &index);
  /// The i1, or vector of i1, that says whether every one of `conditions` is at least 0.
  mlir::Value emitConditions(llvm::ArrayRef<Index> conditions);
  /// `index` as one variable that the caller knows to be in `range`.
  Index assume(const Index &index, Interval range);

  /// Repeats a scalar across `width` lanes. Vectors, and everything at width 1, stay as they are.
  mlir::Value splat(mlir::Value value, int64_t width);
  /// Splats the scalars among `values` to the width of the vectors.
  void matchWidths(llvm::MutableArrayRef<mlir::Value> values);
  /// The given lanes of a vector, as a scalar if there is one.
  mlir::Value pickLanes(mlir::Value vector, llvm::ArrayRef<int64_t> lanes);
  mlir::Value select(mlir::Value condition, mlir::Value onTrue, mlir::Value onFalse);

  /// Runs `body` for begin <= i < end, passing values from one trip to the next. A range that is
  /// known to have one member or none makes no loop.
  Values loop(const Index &begin, const Index &end, mlir::ValueRange initial,
              llvm::function_ref<Values(const Index &, mlir::ValueRange)> body);
  void loop(const Index &begin, const Index &end, llvm::function_ref<void(const Index &)> body);
  /// Runs `body` at each point of `shape` in row-major order, unrolled where there are few.
  Values sweep(llvm::ArrayRef<Index> shape, mlir::ValueRange initial,
               llvm::function_ref<Values(llvm::ArrayRef<Index>, mlir::ValueRange)> body);
  /// Runs `body` on the call's threads for each task below `count`. Tasks do not nest.
  void tasks(const Index &count, llvm::function_ref<void(const Index &)> body);
  /// Runs `body` if each of `conditions`, which are the same in all lanes, is at least 0.
  void when(llvm::ArrayRef<Index> conditions, llvm::function_ref<void()> body);
  void when(mlir::Value condition, llvm::function_ref<void()> body);
  /// Chooses by an i1 between two computations of values of `types`.
  Values branch(mlir::Value condition, mlir::TypeRange types, llvm::function_ref<Values()> onTrue,
                llvm::function_ref<Values()> onFalse);

  /// Planned memory, 64-byte aligned: the task's own inside `tasks`, shared by all outside.
  /// `bytes` may depend on extent symbols only.
  mlir::Value scratch(const Index &bytes);

  /// `offset` counts elements of the StableHLO type `element`. The lanes' offsets decide between
  /// a scalar, contiguous, shuffled or gathered access; only those elements' span is touched.
  mlir::Value load(mlir::Value pointer, const Index &offset, mlir::Type element);
  void store(mlir::Value value, mlir::Value pointer, const Index &offset, mlir::Type element);
  /// Whether the processor can load some lanes of a vector of `element`, and not touch the rest.
  bool hasMaskedLoads(mlir::Type element) const;
  /// Loads the lanes of `mask` from `first` on. The others have any value, and may lie anywhere.
  mlir::Value loadWhere(mlir::Value mask, mlir::Value pointer, const Index &first,
                        mlir::Type element);
  /// Runs `body`, which reads nothing that it stores. Its strided stores wait until it ends, so
  /// that those to neighbouring elements can become whole vectors.
  void joinStores(llvm::function_ref<void()> body);

  /// The mask of `activeLanes`.
  mlir::Value emitActiveMask(int64_t width);
  /// Makes what has been streamed visible to other threads.
  void finishStreaming();

  /// Records that the kernel uses the schedule of this name, if `isUsed`.
  void note(llvm::StringLiteral schedule, bool isUsed = true) {
    if (isUsed)
      schedules.insert(schedule);
  }

  /// Records that the kernel's main loops take `width` elements at a time.
  void noteWidth(int64_t width) {
    if (observer)
      observer->report.vectorWidth = std::max(observer->report.vectorWidth, width);
  }
  /// Records why the kernel lacks a faster schedule, and whether that costs it most of its speed.
  void decline(const Reason &reason, bool isSlow = false) {
    if (observer)
      observer->add(reason, isSlow);
  }

  const Processor &target;
  /// Null unless the program is being inspected.
  Observer *observer = nullptr;
  /// Whether a vector that ends within a register may be one masked access, rather than several
  /// narrow ones. A load cannot be served from a masked store until that reaches the cache.
  bool masksEdges = false;
  /// If set, only so many leading lanes of each vector are loaded and stored. Accesses must then be
  /// contiguous or the same in all lanes.
  std::optional<Index> activeLanes;
  /// Whether the stores of aligned registers pass by the caches. See `finishStreaming`.
  bool streams = false;
  IndexContext indices;
  llvm::SmallSetVector<llvm::StringRef, 4> schedules;

protected:
  /// The i64 value of a Lookup atom.
  virtual mlir::Value emitLookup(const Atom &atom) = 0;

  /// What has been emitted for a tensor's element or, with no tensor, for an Index.
  mlir::Value recall(const Place &place) const;
  void remember(const Place &place, mlir::Value value);

private:
  struct WaitingStore {
    mlir::Value value, pointer;
    Index offset;
    mlir::Type element;
  };
  /// Stores that lie one element after another in each lane.
  void storeTogether(llvm::ArrayRef<WaitingStore> stores);
  void storeLanes(mlir::Value value, mlir::Value pointer, const Index &offset, mlir::Type element);
  /// The consecutive elements from `first` on.
  mlir::Value loadRun(mlir::Value pointer, const Index &first, mlir::Type element, int64_t count);
  void storeRun(mlir::Value value, mlir::Value pointer, const Index &first, mlir::Type element);
  /// The lanes of the masked access that takes `count` elements, or 0 if plain ones do better.
  int64_t getMaskedWidth(int64_t count, mlir::Type element) const;

  mlir::Value emitAtom(const Atom &atom);
  mlir::Value constant(int64_t value);
  /// Each lane's offset from lane 0, if they are all constants.
  std::optional<llvm::SmallVector<int64_t>> getLanePattern(const Index &offset);
  /// The i64 offset of each lane.
  Values emitLaneOffsets(const Index &offset);
  void observe(const Index &offset, Observer::Access access) {
    if (observer)
      observer->addAccess(offset, access);
  }
  /// Runs `body` at the end of `block`, and then forgets what it emitted.
  void inBlock(mlir::Block *block, llvm::function_ref<void()> body);

  std::vector<std::unordered_map<Place, mlir::Value, Place::Hash>> scopes;
  /// Where `joinStores` is collecting, if anywhere.
  mlir::Block *joining = nullptr;
  std::vector<WaitingStore> waiting;
};

} // namespace tenon
