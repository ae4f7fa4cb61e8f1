#include "Driver/Profile/Report.h"

#include "Base/Support/Printable.h"
#include "Base/Support/Stopwatch.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace llvm;
using namespace tenon;

namespace {
/// A routine and all its sites.
struct Row {
  const Routine *routine;
  double seconds;
  int64_t launches = 0;
  SetVector<StringRef> origins, composites;
};
} // namespace

static std::vector<Row> getRows(const Probes &probes, const Timings &timings) {
  std::vector<Row> rows;
  for (auto [routine, seconds] : zip_equal(probes.routines, timings.seconds))
    rows.push_back({&routine, seconds});
  for (auto [site, launches] : drop_begin(zip_equal(probes.sites, timings.launches))) {
    Row &row = rows[site.routine];
    row.launches += launches;
    row.origins.insert(site.origin);
    row.composites.insert_range(site.composites);
  }
  sort(rows, [](const Row &a, const Row &b) {
    return std::pair(-a.seconds, a.routine) < std::pair(-b.seconds, b.routine);
  });
  return rows;
}

static void printColumns(raw_ostream &out, StringRef launches, StringRef time, StringRef share,
                         StringRef flops, StringRef bytes, StringRef limit, const Twine &text) {
  out << formatv("{0,8} {1,11} {2,6} {3,8} {4,7} {5,10}  {6}\n", launches, time, share, flops,
                 bytes, limit, makePrintable(text.str()));
}

static std::string formatRate(double perSecond) {
  return perSecond == 0 ? "-" : formatv("{0:f1}", perSecond / 1e9).str();
}

/// How near one launch in `seconds` comes to the limit that it comes nearer to.
static std::string formatLimit(const Work &work, double seconds, const MachineLimits &limits) {
  if (!work.flops)
    return "-";
  double computing = (*work.flops + work.wideFlops) / limits.flops;
  double reading = work.bytes / limits.bytes;
  return formatv("{0:f0}% {1,-4}", 100 * std::max(computing, reading) / seconds,
                 computing > reading ? "FMA" : "read");
}

static void printRow(const Row &row, double totalSeconds, const Timings &timings,
                     const MachineLimits &limits, raw_ostream &out) {
  std::string flops = "-", bytes = "-", limit = "-";
  double each = row.launches ? row.seconds / row.launches : 0;
  // A launch that is shorter than a probe is not timed well enough to divide by.
  if (const std::optional<Work> &work = row.routine->work; work && each > timings.secondsPerProbe) {
    flops = formatRate(work->flops.value_or(0) / each);
    bytes = formatRate(work->bytes / each);
    limit = formatLimit(*work, each, limits);
  }
  bool isRest = row.origins.empty();
  printColumns(out, isRest ? "-" : std::to_string(row.launches), formatSeconds(row.seconds),
               formatv("{0:f1}%", totalSeconds > 0 ? 100 * row.seconds / totalSeconds : 0).str(),
               flops, bytes, limit, row.routine->name + " " + row.routine->description);
  if (isRest)
    return;
  std::string origin = row.origins.front().str();
  if (row.origins.size() > 1)
    origin += formatv(", and {0} more", row.origins.size() - 1);
  if (!row.composites.empty())
    origin += ", in " + join(row.composites, ", ");
  out.indent(11) << "from " << makePrintable(origin) << "\n";
}

void tenon::printProfile(const Probes &probes, const Timings &timings, const MachineLimits &limits,
                         int32_t threads, raw_ostream &out) {
  double total = sum_of(timings.seconds);
  out << formatv("machine     {0:f0} GFLOP/s f32 FMA, {1:f1} GB/s read, on {2} thread{3}\n",
                 limits.flops / 1e9, limits.bytes / 1e9, threads, threads == 1 ? "" : "s");
  if (timings.unprobedSeconds)
    out << "call        " << formatSeconds(*timings.unprobedSeconds) << " with the probes off\n";
  out << formatv("probes      {0} a call, at {1:f0} ns each, which the rows leave out\n",
                 timings.probeCount, timings.secondsPerProbe * 1e9);
  out << formatv("rows        {0} in all ({1})\n\n", formatSeconds(total),
                 timings.unprobedSeconds ? formatv("medians of {0} calls", timings.calls).str()
                                         : "the first call, not repeated");
  printColumns(out, "launches", "time", "share", "GFLOP/s", "GB/s", "of limit", "kernel");
  for (const Row &row : getRows(probes, timings))
    printRow(row, total, timings, limits, out);
}

std::string tenon::describeCut(const Timings &timings) {
  size_t launches = sum_of(drop_begin(timings.launches));
  if (launches == timings.trace.size())
    return "";
  return formatv("the trace holds only the first {0} of the call's {1} launches",
                 timings.trace.size(), launches);
}

/// Times are in whole nanoseconds, so that no event seems to overlap the next.
static void writeEvent(json::OStream &out, StringRef name, double start, double end,
                       function_ref<void()> writeArguments) {
  auto writeMicroseconds = [&](StringRef key, int64_t nanoseconds) {
    out.attributeBegin(key);
    out.rawValue(formatv("{0:f3}", nanoseconds / 1e3).str());
    out.attributeEnd();
  };
  out.object([&] {
    out.attribute("name", makePrintable(name));
    out.attribute("ph", "X");
    out.attribute("pid", 1);
    out.attribute("tid", 1);
    writeMicroseconds("ts", std::llround(start * 1e9));
    writeMicroseconds("dur", std::llround(end * 1e9) - std::llround(start * 1e9));
    out.attributeObject("args", writeArguments);
  });
}

static void writeLaunch(json::OStream &out, const Probes &probes, const Timings::Launch &launch) {
  const ProbeSite &site = probes.sites[launch.site];
  const Routine &routine = probes.routines[site.routine];
  writeEvent(out, routine.name, launch.start, launch.end, [&] {
    out.attribute("description", makePrintable(routine.description));
    out.attribute("origin", makePrintable(site.origin));
    if (!site.composites.empty())
      out.attribute("in", makePrintable(join(site.composites, ", ")));
    if (routine.work && routine.work->flops)
      out.attribute("flops", *routine.work->flops);
    if (routine.work)
      out.attribute("bytes", routine.work->bytes);
  });
}

std::string tenon::formatTrace(const Probes &probes, const Timings &timings) {
  std::string text;
  raw_string_ostream stream(text);
  json::OStream out(stream);
  out.object([&] {
    out.attribute("displayTimeUnit", "ns");
    out.attributeArray("traceEvents", [&] {
      writeEvent(out, "call", 0, timings.tracedSeconds, [&] {
        out.attribute("model", makePrintable(probes.source));
        out.attribute("probe_ns", std::llround(timings.secondsPerProbe * 1e9));
        if (std::string cut = describeCut(timings); !cut.empty())
          out.attribute("cut", cut);
      });
      for (const Timings::Launch &launch : timings.trace)
        writeLaunch(out, probes, launch);
    });
  });
  return text;
}
