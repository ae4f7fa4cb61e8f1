#pragma once

#include "Core/Index/IndexMaps.h"

#include <unordered_set>

namespace tenon {

/// A dry run of evaluating elements: which memory it would touch, and what it would cost.
class Trace {
public:
  /// Tracing stops at the tensors that `isStored` accepts.
  Trace(IndexContext &context, std::function<bool(mlir::Value)> isStored)
      : context(context), isStored(std::move(isStored)) {}

  void read(mlir::Value tensor, llvm::ArrayRef<Index> index);
  void read(const Source &source);
  void write(mlir::Value tensor, llvm::ArrayRef<Index> index);
  /// Notes conditions that the code branches on.
  void branch(llvm::ArrayRef<Index> conditions);
  /// Notes one run of a reducer or comparator.
  void apply(mlir::Region &body);
  /// Makes reading the element free: it is at hand in a register.
  void define(mlir::Value tensor, llvm::ArrayRef<Index> index);

  /// The lanes of a vector of `bytes`, for the width that most elements are computed in.
  int64_t getLanes(int64_t bytes) const;

  struct Access {
    Place place;
    double repeats;
    bool isWrite;
    /// The part of the points that make it, which is less than all under a concatenate.
    double share;
  };
  llvm::SmallVector<Access> accesses;
  /// What decides between the sources of a pad or concatenate, or between a window and padding.
  Indices choices;
  Indices branches;
  /// Every Index that the code would compute, those above included.
  Indices computed;
  /// Instructions, apart from the accesses.
  double cost = 0;
  /// How many of those the average point spares, by taking one source of each concatenate.
  double spared = 0;
  /// How often what is traced next runs.
  double repeats = 1;

private:
  void readResult(mlir::Operation *op, llvm::ArrayRef<Index> index);
  void readSources(mlir::Operation *op, llvm::ArrayRef<Index> index);
  void charge(double instructions);
  void compute(const Index &index);
  void noteType(mlir::Value tensor);
  Place getPlace(mlir::Value tensor, llvm::ArrayRef<Index> index);

  IndexContext &context;
  std::function<bool(mlir::Value)> isStored;
  std::unordered_set<Place, Place::Hash> seen;
  double share = 1;
  /// By how many the 64-bit elements outnumber the others.
  int64_t wideMajority = 0;
};

} // namespace tenon
