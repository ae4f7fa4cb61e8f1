#pragma once

#include "Core/Index/Index.h"
#include "Core/Ops/Reason.h"

namespace tenon {

/// Follows the emission of one kernel, and fills in its report.
class Observer {
public:
  explicit Observer(KernelReport &report) : report(report) {}

  /// What is emitted between these two runs once for each of `trips`.
  void enterLoop(const Index &trips);
  void leaveLoop() { repeats.pop_back(); }
  void addTasks(const Index &count);

  enum Access { Whole, LaneLoad, LaneStore };
  void addAccess(const Index &offset, Access access);

  void add(const Reason &reason, bool isSlow);

  void finish(llvm::ArrayRef<llvm::StringRef> schedules);

  KernelReport &report;

private:
  /// The lane-by-lane accesses that have one cause.
  struct Tally {
    int64_t loads = 0, stores = 0;
    double elements = 0;
  };

  llvm::SmallVector<double> repeats = {1};
  double elements = 0;
  Tally lookedUp, clamped, strided;
  /// These are slow only if they leave the kernel with clamped addresses.
  llvm::SmallVector<const Reason *> uncut;
  /// Whether work that deserved several tasks has got one.
  bool lacksTasks = false;
};

} // namespace tenon
