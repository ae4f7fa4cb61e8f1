#include "Driver/Profile/Rows.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;
using namespace tenon;
using Row = Profile::Row;

/// `seconds` is the time of one launch.
static void addRates(Row &row, const Work &work, double seconds, const Profile::Machine &machine) {
  if (work.bytes != 0)
    row.bytesPerSecond = work.bytes / seconds;
  if (!work.flops)
    return;
  if (*work.flops != 0)
    row.flopsPerSecond = *work.flops / seconds;
  double computing = (*work.flops + work.wideFlops) / machine.flopsPerSecond;
  double reading = work.bytes / machine.bytesPerSecond;
  row.limit = {computing > reading ? Row::Limit::Kind::Fma : Row::Limit::Kind::Read,
               std::max(computing, reading) / seconds};
}

std::vector<Row> tenon::makeRows(const Probes &probes, const Timings &timings,
                                 const Profile::Machine &machine) {
  struct Sites {
    std::optional<int64_t> launches;
    SetVector<StringRef> origins, composites;
  };
  std::vector<Sites> sites(probes.routines.size());
  for (auto [site, launches] : drop_begin(zip_equal(probes.sites, timings.launches))) {
    Sites &all = sites[site.routine];
    all.launches = all.launches.value_or(0) + launches;
    all.origins.insert(site.origin);
    all.composites.insert_range(site.composites);
  }

  double total = sum_of(timings.seconds);
  std::vector<Row> rows;
  for (auto [routine, seconds, all] : zip_equal(probes.routines, timings.seconds, sites)) {
    Row &row = rows.emplace_back(routine.name, routine.description, all.launches, seconds,
                                 total > 0 ? seconds / total : 0);
    row.origins = {all.origins.begin(), all.origins.end()};
    row.composites = {all.composites.begin(), all.composites.end()};
    double each = all.launches > 0 ? seconds / *all.launches : 0;
    // A launch that is shorter than a probe is not timed well enough to divide by.
    if (routine.work && each > timings.secondsPerProbe)
      addRates(row, *routine.work, each, machine);
  }
  sort(rows, [](const Row &a, const Row &b) {
    return std::tie(b.seconds, a.name, a.description) < std::tie(a.seconds, b.name, b.description);
  });
  return rows;
}
