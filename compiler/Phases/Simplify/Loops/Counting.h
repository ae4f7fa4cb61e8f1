// Loops that make a known number of trips, and the integers that advance evenly with them.
#pragma once

#include "Core/Ops/Builder.h"

namespace tenon {

/// `first + step * trip`, which never leaves the range of its type.
struct Progression {
  int64_t at(int64_t trip) const { return first + step * trip; }

  int64_t first, step;
};

/// A window that moves by one along one dimension on each trip, and never reaches past an end.
struct Walk {
  int64_t dim;
  bool isBackward;
  /// The corner of the box that all the windows fill.
  Dims starts;
};

/// A carry of which each trip writes one slice, and which nothing in the loop reads.
struct StackedOutput {
  stablehlo::DynamicUpdateSliceOp update;
  unsigned carry;
  Walk walk;
  /// Whether the trips overwrite all of it.
  bool isWhole;
};

class CountedLoop {
public:
  /// Finds the trips of `for (i = constant; i < constant; i += constant)`.
  static std::optional<CountedLoop> of(stablehlo::WhileOp loop);

  /// The values that an integer of one element takes in the body, if they advance evenly.
  std::optional<Progression> getProgression(mlir::Value value);
  /// `op` is a dynamic slice or update.
  std::optional<Walk> getWalk(mlir::Operation *op);
  llvm::SmallVector<StackedOutput> getStackedOutputs();

  /// Replaces the comparisons that come out the same on every trip, as the tests of an index for
  /// its sign and its bounds do. Returns whether there were any.
  bool foldComparisons();

  stablehlo::WhileOp loop;
  int64_t trips = 0;

private:
  std::optional<Progression> derive(mlir::Value value);

  llvm::DenseMap<mlir::Value, std::optional<Progression>> known;
};

/// Whether `loop` may make `trips` trips or more, as far as is known.
bool mayMakeTrips(stablehlo::WhileOp loop, int64_t trips);

/// Notes that the updates of a carry, which give `updated`, leave nothing of its first value.
mlir::Value markOverwriting(mlir::Value updated);

} // namespace tenon
