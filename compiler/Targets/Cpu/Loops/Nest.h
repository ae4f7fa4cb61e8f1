// Loop nests. An emitter says what happens at each point of a space and which dimensions may be
// taken in any order; the loops, vectors and tasks follow from a dry run of that.
#pragma once

#include "Codegen/Kernel/Stage.h"
#include "Core/Index/Trace.h"

namespace tenon {

enum class Role {
  Parallel, ///< Points are independent.
  Reduced,  ///< The nest's reductions accumulate along it.
  Ordered,  ///< Points run one after another.
};

struct Nest {
  /// A nest whose dimensions are all parallel.
  explicit Nest(llvm::ArrayRef<Index> shape) : shape(shape), roles(shape.size(), Role::Parallel) {}

  /// `index` without its reduced dimensions.
  Indices keep(llvm::ArrayRef<Index> index) const;

  Indices shape;
  llvm::SmallVector<Role> roles;
  /// Emits the work of a point, or of a vector of points.
  std::function<void(llvm::ArrayRef<Index>)> visit;
  /// The dry run of `visit`.
  std::function<void(Trace &, llvm::ArrayRef<Index>)> trace;
  /// Reductions of tensors of `shape`. When they are complete, the stage's outputs of their size
  /// are stored.
  llvm::SmallVector<stablehlo::ReduceOp> reductions;
  bool mayVectorize = true;
  /// Whether the dry run leaves out what vectors gain, so that any loop is better than none.
  bool prefersVectors = false;
  /// Whether `visit` reads nothing that it stores, so that its stores may wait for each other.
  bool onlyStores = false;
  /// Off where the nest is part of a task.
  bool mayMakeTasks = true;
};

/// Work that is cut into tasks, which have yet to be emitted.
struct Job {
  Index tasks;
  double instructions;
  std::function<void(const Index &task)> emit;
};

Job planNest(Evaluator &b, const Stage &stage, const Nest &nest);
/// Runs independent jobs side by side.
void emitJobs(Evaluator &b, llvm::ArrayRef<Job> jobs);

void emitNest(Evaluator &b, const Stage &stage, const Nest &nest);

} // namespace tenon
