// Long sums of floats. The error of one running sum grows with its length, so the terms are added
// in blocks, and each block's sum is then moved to a second total. What that addition rounds away
// starts the next block, as in Kahan's summation, and so the length no longer matters.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon {

/// The sum of nothing: -0 in each of `width` lanes.
mlir::Value emitEmptySum(KernelBuilder &b, mlir::Type element, int64_t width);

/// `x + y` for floats and complex numbers, on scalars and vectors in any mixture.
mlir::Value emitSum(KernelBuilder &b, mlir::Value x, mlir::Value y, mlir::Type element);

/// What `sum`, which is `total + block`, lacks through rounding. Zero if that is not finite.
mlir::Value emitRemainder(KernelBuilder &b, mlir::Value total, mlir::Value block, mlir::Value sum,
                          mlir::Type element);

/// The most trips that a loop over `extent` makes.
inline double countTrips(const Index &extent) { return double(extent.getRange().max); }

/// Emits the loops that take terms into some totals, and blocks those totals that are long sums.
/// What the loops carry begins with the totals, and a body leaves the rest as it is.
class Totals {
public:
  using Body = llvm::function_ref<Values(const Index &, mlir::ValueRange)>;

  /// `sums` has each total's `Reducer::getBlockedType`. None takes in more than `terms`.
  Totals(KernelBuilder &b, llvm::ArrayRef<mlir::Type> sums, double terms);

  /// What the loops carry, for these first values of the totals.
  Values start(mlir::ValueRange initial) const;
  /// One loop, or a part of one, whose whole gives a total `terms`, and each trip `termsPerTrip`.
  Values loop(const Index &begin, const Index &end, double termsPerTrip, double terms,
              mlir::ValueRange carried, Body body) const;
  Values finish(mlir::ValueRange carried) const;

  /// All three for one term at each point of `shape`, like `KernelBuilder::sweep`.
  static Values sweep(KernelBuilder &b, llvm::ArrayRef<mlir::Type> sums,
                      llvm::ArrayRef<Index> shape, mlir::ValueRange initial,
                      llvm::function_ref<Values(llvm::ArrayRef<Index>, mlir::ValueRange)> body);

private:
  Values sweepFrom(Indices point, llvm::ArrayRef<Index> shape, mlir::ValueRange carried,
                   llvm::function_ref<Values(llvm::ArrayRef<Index>, mlir::ValueRange)> body) const;

  KernelBuilder &b;
  size_t count;
  /// The position and type of each total that is blocked.
  llvm::SmallVector<std::pair<size_t, mlir::Type>> blocked;
};

} // namespace tenon
