#include "tenon/Profile.h"

#include "Base/Support/Json.h"
#include "Base/Support/Stopwatch.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace tenon;
using Row = Profile::Row;

static void printColumns(raw_ostream &out, StringRef launches, StringRef time, StringRef share,
                         StringRef flops, StringRef bytes, StringRef limit, const Twine &text) {
  out << formatv("{0,8} {1,11} {2,6} {3,8} {4,7} {5,10}  {6}\n", launches, time, share, flops,
                 bytes, limit, makePrintable(text.str()));
}

static std::string formatRate(std::optional<double> perSecond) {
  return perSecond ? formatv("{0:f1}", *perSecond / 1e9).str() : "-";
}

static StringRef getName(Row::Limit::Kind kind) {
  return kind == Row::Limit::Kind::Fma ? "FMA" : "read";
}

static void printRow(const Row &row, raw_ostream &out) {
  std::string limit = "-";
  if (row.limit)
    limit = formatv("{0:f0}% {1,-4}", 100 * row.limit->fraction, getName(row.limit->kind));
  printColumns(out, row.launches ? std::to_string(*row.launches) : "-", formatSeconds(row.seconds),
               formatv("{0:f1}%", 100 * row.share).str(), formatRate(row.flopsPerSecond),
               formatRate(row.bytesPerSecond), limit, row.name + " " + row.description);
  if (row.origins.empty())
    return;
  std::string origin = row.origins.front();
  if (row.origins.size() > 1)
    origin += formatv(", and {0} more", row.origins.size() - 1);
  if (!row.composites.empty())
    origin += ", in " + join(row.composites, ", ");
  out.indent(11) << "from " << makePrintable(origin) << "\n";
}

void tenon::printProfile(const Profile &profile, raw_ostream &out) {
  const auto &[machine, callSeconds, calls, probesPerCall, secondsPerProbe, rows, note] = profile;
  out << formatv("machine     {0:f0} GFLOP/s f32 FMA, {1:f1} GB/s read, on {2} thread{3}\n",
                 machine.flopsPerSecond / 1e9, machine.bytesPerSecond / 1e9, machine.threads,
                 machine.threads == 1 ? "" : "s");
  if (callSeconds)
    out << "call        " << formatSeconds(*callSeconds) << " with the probes off\n";
  out << formatv("probes      {0} a call, at {1:f0} ns each, which the rows leave out\n",
                 probesPerCall, secondsPerProbe * 1e9);
  double total = sum_of(map_range(rows, [](const Row &row) { return row.seconds; }));
  out << formatv("rows        {0} in all ({1})\n\n", formatSeconds(total),
                 callSeconds ? formatv("medians of {0} calls", calls).str()
                             : "the first call, not repeated");
  printColumns(out, "launches", "time", "share", "GFLOP/s", "GB/s", "of limit", "kernel");
  for (const Row &row : rows)
    printRow(row, out);
}

static json::Value encodeRow(const Row &row) {
  const auto &[name, description, launches, seconds, share, flopsPerSecond, bytesPerSecond, limit,
               origins, composites] = row;
  json::Value nearest = nullptr;
  if (limit)
    nearest = json::Object{{"kind", getName(limit->kind)}, {"fraction", limit->fraction}};
  return json::Object{{"name", encodeText(name)},
                      {"description", encodeText(description)},
                      {"launches", launches},
                      {"seconds", seconds},
                      {"share", share},
                      {"flops_per_second", flopsPerSecond},
                      {"bytes_per_second", bytesPerSecond},
                      {"limit", std::move(nearest)},
                      {"origins", json::Array(map_range(origins, encodeText))},
                      {"composites", json::Array(map_range(composites, encodeText))}};
}

json::Value tenon::toJSON(const Profile &profile) {
  const auto &[machine, callSeconds, calls, probesPerCall, secondsPerProbe, rows, note] = profile;
  return json::Object{{"machine", json::Object{{"threads", machine.threads},
                                               {"flops_per_second", machine.flopsPerSecond},
                                               {"bytes_per_second", machine.bytesPerSecond}}},
                      {"call_seconds", callSeconds},
                      {"calls", calls},
                      {"probes_per_call", probesPerCall},
                      {"seconds_per_probe", secondsPerProbe},
                      {"rows", json::Array(map_range(rows, encodeRow))},
                      {"trace_note", encodeUnlessEmpty(note)}};
}
