// The loops and tasks of a scatter.
#include "Targets/Cpu/Loops/Scatter.h"

#include "Core/Ops/Invariant.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/Apply.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/ScatterLines.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;
using contraction::kCacheLine;

/// The cycles for an update, and for each cache line that it fills.
static constexpr double kUpdateCycles = 1.5, kLineCycles = 3;
/// The cycles for a cache line of a copy of the target: to fill it, and to bring it to another
/// core.
static constexpr double kCopyCycles = 10;
/// The same for a copy that outgrows a core's own cache, of so many bytes.
static constexpr double kFarCopyCycles = 24, kNearBytes = 512 << 10;
/// The most parts, each with such a copy, into which updates are divided.
static constexpr int64_t kMaxParts = 16;
/// The smallest target whose halves get a task each, and the shortest line of updates.
static constexpr int64_t kMinHalvedBytes = 2 << 20, kMinHalvedLength = 256;
/// Threads that write windows of this many bytes seldom share a cache line.
static constexpr double kMinOwnBytes = 4 * kCacheLine;

namespace {
/// A box of a scatter's updates.
struct Updates {
  Updates(Evaluator &b, stablehlo::ScatterOp op)
      : op(op), shape(b.indices.shapeOf(op.getUpdates().front())), origin(shape.size()) {
    // Updates that differ along a dimension cannot collide if it is a coordinate of the
    // destination.
    Indices point = b.indices.counters(shape);
    Indices destination = getDestination(op, point, b.indices).index;
    for (auto [extent, counter] : llvm::zip_equal(shape, point))
      roles.push_back(extent == 1 || llvm::is_contained(destination, counter) ? Role::Parallel
                                                                              : Role::Ordered);
    // Vectors across the rows of a target that is indexed within its rows are slower than scalars.
    auto dims = op.getScatterDimensionNumbers();
    Dims wide = getWideDims(op.getResult(0));
    reachesNeighbours = wide.size() < 2 || dims.getUpdateWindowDims().empty() ||
                        !llvm::is_contained(dims.getInsertedWindowDims(), wide.back()) ||
                        !llvm::is_contained(dims.getScatterDimsToOperandDims(), wide.back());
    if (op.getUniqueIndices() && getRowBytes() >= kMinOwnBytes)
      llvm::fill(roles, Role::Parallel);
  }

  /// The bytes of the updates that follow each other without colliding.
  double getRowBytes() {
    size_t rank = llvm::find(llvm::reverse(roles), Role::Ordered) - roles.rbegin();
    return estimate(product(ArrayRef(shape).take_back(rank))) *
           getElementBytes(getElementTypeOrSelf(op.getResult(0)));
  }

  Nest makeNest() const {
    Nest nest(shape);
    nest.roles = roles;
    nest.mayMakeTasks = !isPart;
    nest.mayVectorize = reachesNeighbours;
    return nest;
  }

  Indices locate(ArrayRef<Index> index) const {
    Indices moved;
    for (auto [start, coordinate] : llvm::zip_equal(origin, index))
      moved.push_back(start + coordinate);
    return moved;
  }

  void trace(Evaluator &b, Trace &trace, ArrayRef<Index> index) {
    Source target = getDestination(op, index, b.indices);
    trace.branch(target.conditions);
    trace.apply(op.getUpdateComputation());
    for (auto [update, result] : llvm::zip_equal(op.getUpdates(), op.getResults())) {
      trace.read(update, index);
      trace.write(result, target.index);
    }
  }

  stablehlo::ScatterOp op;
  Indices shape, origin;
  SmallVector<Role> roles;
  /// Whether a vector of updates could go to elements that lie close together.
  bool reachesNeighbours = true;
  /// Whether they are one task's.
  bool isPart = false;
};
} // namespace

/// Runs `visit` with the index of each update that is not dropped, and with where it goes.
static void forUpdates(Evaluator &b, const Stage &stage, Updates updates,
                       function_ref<void(ArrayRef<Index> update, ArrayRef<Index> target)> visit) {
  Nest nest = updates.makeNest();
  nest.visit = [&](ArrayRef<Index> point) {
    // The next update may read what this one stores.
    llvm::SaveAndRestore plain(b.masksEdges, false);
    Indices index = updates.locate(point);
    Source target = getDestination(updates.op, index, b.indices);
    b.when(target.conditions, [&] { visit(index, target.index); });
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> point) {
    updates.trace(b, trace, updates.locate(point));
  };
  emitNest(b, stage, nest);
}

/// Few updates of a large tensor of narrow floats. Only the elements that they reach are widened,
/// so the rest of the scratch memory is never touched.
static void emitWidenedScatter(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op,
                               Type wide) {
  b.note("widened-scatter");
  const Stage::Output &output = stage.outputs.front();
  Type narrow = getElementTypeOrSelf(output.tensor);
  Indices shape = b.indices.shapeOf(output.tensor);
  Value sums = b.scratch(product(shape) * getElementBytes(wide));
  forUpdates(b, stage, {b, op}, [&](ArrayRef<Index>, ArrayRef<Index> target) {
    b.store(b.convert(output.load(b, target), narrow, wide), sums, linearize(target, shape), wide);
  });
  Operation *combiner = Reducer(op.getUpdateComputation()).getCombiner();
  ensure(combiner, op.getLoc(), "any other scatter to have been widened whole");
  forUpdates(b, stage, {b, op}, [&](ArrayRef<Index> update, ArrayRef<Index> target) {
    Values operands = {b.load(sums, linearize(target, shape), wide),
                       b.convert(b.evaluate(op.getUpdates().front(), update), narrow, wide)};
    b.matchWidths(operands);
    b.store(applyElementOp(b, combiner->getName().getStringRef(), operands, wide, wide), sums,
            linearize(target, shape), wide);
  });
  forUpdates(b, stage, {b, op}, [&](ArrayRef<Index>, ArrayRef<Index> target) {
    output.store(b, b.convert(b.load(sums, linearize(target, shape), wide), wide, narrow), target);
  });
}

/// The innermost dimension that has a loop, if updates may collide along it.
static std::optional<size_t> findLine(const Updates &updates) {
  for (size_t dim : llvm::reverse(llvm::seq(updates.shape.size())))
    if (updates.shape[dim] != 1)
      return updates.roles[dim] == Role::Ordered ? std::optional(dim) : std::nullopt;
  return std::nullopt;
}

static void applyLines(Evaluator &b, const Stage &stage, Updates updates, size_t dim,
                       const ScatterLine &line) {
  Nest nest = updates.makeNest();
  nest.mayVectorize = false;
  Index count = std::exchange(nest.shape[dim], 1);
  nest.visit = [&](ArrayRef<Index> point) {
    llvm::SaveAndRestore plain(b.masksEdges, false);
    line.emit(stage.outputs, updates.locate(point), count);
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> point) {
    Indices index = updates.locate(point);
    index[dim] = index[dim] + b.indices.counter(count);
    trace.repeats = estimate(count) / 2;
    updates.trace(b, trace, index);
  };
  emitNest(b, stage, nest);
}

static void applyAll(Evaluator &b, const Stage &stage, const Updates &updates) {
  if (std::optional<size_t> dim = findLine(updates); dim && stage.optimize)
    if (auto line =
            ScatterLine::plan(b, updates.op, *dim, double(updates.shape[*dim].getRange().max)))
      return applyLines(b, stage, updates, *dim, *line);
  forUpdates(b, stage, updates, [&](ArrayRef<Index> update, ArrayRef<Index> target) {
    applyUpdates(b, updates.op, stage.outputs, update, target);
  });
}

/// Whether many single elements go to scattered places of a target that outgrows a core's cache.
static bool repaysHalves(Evaluator &b, Updates &updates) {
  stablehlo::ScatterOp op = updates.op;
  std::optional<size_t> dim = findLine(updates);
  int64_t size = b.indices.sizeOf(op.getResult(0)).getConstant().value_or(0);
  return dim && op.getNumResults() == 1 && !op.getIndicesAreSorted() &&
         !llvm::is_contained(op.getScatterDimensionNumbers().getUpdateWindowDims(), *dim) &&
         size * getElementBytes(getElementTypeOrSelf(op.getResult(0))) >= kMinHalvedBytes &&
         size <= INT32_MAX && estimate(updates.shape[*dim]) >= kMinHalvedLength &&
         estimate(product(updates.shape)) * kUpdateCycles >= contraction::kParallelCycles;
}

/// Each of two tasks looks at all the updates, in vectors, and applies those of its half of the
/// target. So they keep their order, whatever the reducer.
static void applyInHalves(Evaluator &b, const Stage &stage, Updates updates) {
  size_t dim = *findLine(updates);
  int64_t half = llvm::divideCeil(*b.indices.sizeOf(updates.op.getResult(0)).getConstant(), 2);
  updates.isPart = true;
  b.tasks(2, [&](const Index &task) {
    applyLines(b, stage, updates, dim, ScatterLine::within(b, updates.op, dim, task * half, half));
  });
}

/// Into how many parts dimension `dim` of the updates is cut. Parts divide the time of the updates
/// and multiply that of the copies, so the best number is the root of their ratio.
static Index countParts(Evaluator &b, Updates &updates, size_t dim) {
  Value target = updates.op.getResult(0);
  std::optional<int64_t> size = b.indices.sizeOf(target).getConstant();
  if (!size)
    return 1;
  double elementBytes = getElementBytes(getElementTypeOrSelf(target));
  double rowBytes = updates.getRowBytes(), targetBytes = *size * elementBytes;
  double rows = estimate(product(updates.shape)) * elementBytes / rowBytes;
  double cycles = rows * (kUpdateCycles + kLineCycles * rowBytes / kCacheLine);
  double copy =
      targetBytes / kCacheLine * (targetBytes <= kNearBytes ? kCopyCycles : kFarCopyCycles);
  const Index &length = updates.shape[dim];
  if (length.getConstant()) {
    double most = std::min({std::sqrt(cycles / copy), cycles / (contraction::kParallelCycles / 2),
                            estimate(length), double(kMaxParts)});
    return llvm::bit_floor(uint64_t(std::max(most, 1.0)));
  }
  // The workspace has room for all the copies, however few updates a call brings.
  if (targetBytes > kNearBytes)
    return 1;
  double partCycles = std::max(contraction::kParallelCycles, kMaxParts * copy / 2);
  return clamp(floorDiv(length, int64_t(std::ceil(partCycles / cycles * estimate(length)))), 1,
               kMaxParts / 2);
}

/// The first part goes to the target, and each other to a copy that starts as the identity.
static void applyInParts(Evaluator &b, const Stage &stage, const Updates &updates, size_t dim,
                         const Index &parts) {
  stablehlo::ScatterOp op = updates.op;
  Region &body = op.getUpdateComputation();
  const Stage::Output &output = stage.outputs.front();
  Type element = getElementTypeOrSelf(output.tensor);
  Indices shape = b.indices.shapeOf(output.tensor);
  int64_t size = *product(shape).getConstant(), bytes = getElementBytes(element);
  // Lines are fetched in pairs, which two threads should not share.
  int64_t pitch = llvm::alignTo(size * bytes, kCacheLine) + 2 * kCacheLine;
  Value copies = b.scratch((parts.getRange().max - 1) * pitch);
  auto getCopy = [&](const Index &part) {
    return contraction::advance(b, copies, (part - 1) * pitch, b.getI8Type());
  };

  b.tasks(parts, [&](const Index &part) {
    b.when({part - 1}, [&] {
      Value identity = emitElementConstant(b, Reducer(body).getIdentity(), element);
      contraction::forChunks(
          b, contraction::Span(size), kCacheLine / bytes, [&](const Index &start, int64_t width) {
            b.store(identity, getCopy(part), start + b.indices.lanes(width), element);
          });
    });
    Stage own = stage;
    own.outputs.front().buffer.pointer = arith::SelectOp::create(
        b, b.emitConditions(part - 1), getCopy(part), output.buffer.pointer);
    Updates share = updates;
    share.isPart = true;
    const Index &length = updates.shape[dim];
    int64_t longest = length.getRange().max;
    Index begin = floorDiv(part * length, parts), end = floorDiv((part + 1) * length, parts);
    share.origin[dim] = b.assume(begin, {0, longest});
    share.shape[dim] =
        b.assume(end - begin,
                 {0, parts.getConstant() ? int64_t(llvm::divideCeil(longest, *parts.getConstant()))
                                         : longest});
    applyAll(b, own, share);
  });

  Nest merge(shape);
  merge.visit = [&](ArrayRef<Index> index) {
    Values total =
        b.loop(1, parts, output.load(b, index), [&](const Index &part, ValueRange sofar) {
          return b.apply(body, {sofar[0], b.load(getCopy(part), linearize(index, shape), element)});
        });
    output.store(b, total.front(), index);
  };
  merge.trace = [&](Trace &trace, ArrayRef<Index> index) {
    trace.repeats = kCopyCycles * parts.getRange().max;
    trace.apply(body);
    trace.write(output.tensor, index);
  };
  emitNest(b, stage, merge);
}

void tenon::emitScatter(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op) {
  b.note("scatter");
  if (Type wide = getWiderSumType(op, getElementTypeOrSelf(op.getResult(0))))
    return emitWidenedScatter(b, stage, op, wide);
  Updates updates(b, op);
  // Threads share the outermost dimension if they can. If they cannot, the longest is cut.
  std::optional<size_t> longest;
  for (auto [dim, extent, role] : llvm::enumerate(updates.shape, updates.roles)) {
    if (role == Role::Parallel && extent != 1 && !longest)
      break;
    if (role == Role::Ordered && (!longest || estimate(extent) > estimate(updates.shape[*longest])))
      longest = dim;
  }
  if (stage.optimize && longest && Reducer(op.getUpdateComputation()).mayReorder())
    if (Index parts = countParts(b, updates, *longest); parts != 1)
      return applyInParts(b, stage, updates, *longest, parts);
  if (stage.optimize && longest && repaysHalves(b, updates))
    return applyInHalves(b, stage, updates);
  applyAll(b, stage, updates);
}
