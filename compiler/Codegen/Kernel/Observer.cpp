#include "Codegen/Kernel/Observer.h"

#include "Core/Ops/Prepacking.h"

using namespace tenon;

static constexpr Reason kLookedUp{Reason::Lanes, "looked-up-address",
                                  "the addresses come from an array of indices, as in a gather"};
static constexpr Reason kClamped{
    Reason::Lanes, "clamped-address",
    "each lane tests the bounds of a pad, concatenate or window, and loads from all its sources"};
static constexpr Reason kStrided{Reason::Lanes, "strided-address",
                                 "neighbouring elements lie far apart, as in a transpose"};

static constexpr Reason kLittleWork{Reason::Tasks, "little-work",
                                    "there is too little work to repay waking a thread"};
static constexpr Reason kQuickProduct{Reason::Tasks, "quick-product",
                                      "the estimated time of the product, together with the ops "
                                      "fused after it, is too short to repay waking a thread"};

/// Shares of the elements that a kernel moves. Below the first are only the edges of loops.
static constexpr double kNotableShare = 0.05, kSlowShare = 0.25;

void Observer::enterLoop(const Index &trips) {
  // Where a task takes part of a loop, the bound counts the trips of all the tasks.
  int64_t most = trips.getRange().max;
  repeats.push_back(repeats.back() * (most <= INT32_MAX ? double(most) : estimate(trips)));
}

void Observer::add(const Reason &reason, bool isSlow) {
  lacksTasks |= reason.topic == Reason::Tasks;
  if (reason.topic == Reason::Cuts)
    uncut.push_back(&reason);
  else
    reason.report(report, {}, isSlow);
}

void Observer::addTasks(const Index &count) {
  std::optional<int64_t> known = count.getConstant();
  report.tasks = known && report.tasks ? std::max(known, report.tasks) : std::nullopt;
}

void Observer::addAccess(const Index &offset, Access access) {
  double moved = repeats.back() * offset.getWidth();
  elements += moved;
  if (access == Whole)
    return;
  bool hasLookup = false, hasClamp = false;
  offset.walk([&](const Atom &atom) {
    hasLookup |= atom.width > 1 && atom.kind == Atom::Lookup;
    hasClamp |= atom.width > 1 && (atom.kind == Atom::Min || atom.kind == Atom::Max);
  });
  Tally &tally = hasLookup ? lookedUp : hasClamp ? clamped : strided;
  ++(access == LaneLoad ? tally.loads : tally.stores);
  tally.elements += moved;
}

static void choosePackingReason(KernelReport &report) {
  auto is = [](const Reason &wanted) {
    return [&wanted](const KernelReport::Reason &reason) { return reason.code == wanted.code; };
  };
  bool isComputed =
      llvm::any_of(report.reasons, is(kComputedRhs)) &&
      llvm::any_of(report.reasons, is(kPackedEachCall)) &&
      llvm::none_of(report.products, std::mem_fn(&KernelReport::Product::isTransposed));
  llvm::erase_if(report.reasons, is(isComputed ? kPackedEachCall : kComputedRhs));
}

void Observer::finish(llvm::ArrayRef<llvm::StringRef> schedules) {
  report.schedules.assign(schedules.begin(), schedules.end());
  if (report.tasks == 1 && !lacksTasks)
    (report.products.empty() ? kLittleWork : kQuickProduct).report(report);
  choosePackingReason(report);
  // Gathers and transposes have no faster form.
  bool isSlow = clamped.elements > kSlowShare * elements;
  for (const Reason *reason : uncut)
    reason->report(report, {}, isSlow);
  auto count = [&](const Tally &tally, const Reason &reason, bool isSlow = false) {
    if (tally.elements <= kNotableShare * elements)
      return;
    report.laneLoads += tally.loads;
    report.laneStores += tally.stores;
    report.laneShare += tally.elements / elements;
    reason.report(report, {}, isSlow);
  };
  count(clamped, kClamped, isSlow);
  count(lookedUp, kLookedUp);
  count(strided, kStrided);
}
