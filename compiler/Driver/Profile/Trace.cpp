#include "Driver/Profile/Trace.h"

#include "Base/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace llvm;
using namespace tenon;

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
