// The fields are those of tsl/profiler/protobuf/xplane.proto.
#include "pjrt/XSpace.h"

#include "Base/Support/Printable.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <protozero/pbf_writer.hpp>

using namespace tenon;
using namespace tenon::pjrt;
using llvm::StringRef;
using protozero::pbf_writer;

namespace {

enum SpaceField { kPlanes = 1 };
enum PlaneField { kLines = 3, kEventMetadata = 4, kStatMetadata = 5 };
enum LineField { kTimestampNs = 3, kEvents = 4 };
enum EventField { kOffsetPs = 2, kDurationPs = 3, kStats = 4 };
enum StatField { kDoubleValue = 2, kRefValue = 7 };
enum MapEntryField { kKey = 1, kValue = 2 };
/// An event or a stat has the id of its metadata in the first.
enum CommonField { kId = 1, kName = 2 };

/// The strings that events or stats refer to by number.
class Names {
public:
  int64_t getId(StringRef name) { return ids.try_emplace(name, ids.size() + 1).first->second; }

  void write(pbf_writer &plane, PlaneField field) const {
    for (const auto &[name, id] : ids) {
      pbf_writer entry(plane, field);
      entry.add_int64(kKey, id);
      pbf_writer metadata(entry, kValue);
      metadata.add_int64(kId, id);
      // One string that is not UTF-8 would make the client drop everything.
      metadata.add_string(kName, makePrintable(name));
    }
  }

private:
  llvm::StringMap<int64_t> ids;
};

class PlaneWriter {
public:
  explicit PlaneWriter(pbf_writer &space) : plane(space, kPlanes) {
    // The client merges this into its own plane for the host.
    plane.add_string(kName, "/host:CPU");
  }

  void addLine(int64_t thread, llvm::ArrayRef<const Span *> spans) {
    origin =
        (*llvm::min_element(spans, [](auto *a, auto *b) { return a->start < b->start; }))->start;
    pbf_writer line(plane, kLines);
    line.add_int64(kId, thread);
    line.add_string(kName, "Tenon/" + std::to_string(thread));
    line.add_int64(kTimestampNs, origin);
    for (const Span *span : spans) {
      addSpan(line, *span);
      for (const ProbedLibrary::Recording::Launch &launch : span->recording.launches)
        addLaunch(line, *span, launch);
    }
  }

  void finish() {
    eventNames.write(plane, kEventMetadata);
    statNames.write(plane, kStatMetadata);
  }

private:
  pbf_writer startEvent(pbf_writer &line, StringRef name, int64_t start, int64_t end) {
    pbf_writer event(line, kEvents);
    event.add_int64(kId, eventNames.getId(name));
    event.add_int64(kOffsetPs, (start - origin) * 1000);
    event.add_int64(kDurationPs, std::max<int64_t>(end - start, 0) * 1000);
    return event;
  }

  void addText(pbf_writer &event, StringRef name, StringRef text) {
    if (text.empty())
      return;
    pbf_writer stat(event, kStats);
    stat.add_int64(kId, statNames.getId(name));
    stat.add_uint64(kRefValue, statNames.getId(text));
  }

  void addCount(pbf_writer &event, StringRef name, std::optional<double> count) {
    if (!count)
      return;
    pbf_writer stat(event, kStats);
    stat.add_int64(kId, statNames.getId(name));
    stat.add_double(kDoubleValue, *count);
  }

  void addSpan(pbf_writer &line, const Span &span) {
    pbf_writer event = startEvent(line, span.name, span.start, span.end);
    addText(event, "backend", "tenon");
    addText(event, "note", span.note);
  }

  void addLaunch(pbf_writer &line, const Span &span,
                 const ProbedLibrary::Recording::Launch &launch) {
    const ProbedLibrary::Site &site = span.probes->sites[launch.site];
    pbf_writer event = startEvent(line, site.name, launch.start, launch.end);
    // Tools know XLA's kernels by these two.
    addText(event, "hlo_module", span.name);
    addText(event, "hlo_op", site.name);
    addText(event, "description", site.description);
    addText(event, "origin", site.origin);
    addText(event, "in", llvm::join(site.composites, ", "));
    addCount(event, "flops", site.flops);
    addCount(event, "bytes", site.bytes);
  }

  pbf_writer plane;
  Names eventNames, statNames;
  /// The time at which the current line starts.
  int64_t origin = 0;
};

} // namespace

std::string tenon::pjrt::writeXSpace(llvm::ArrayRef<Span> spans) {
  llvm::MapVector<int64_t, std::vector<const Span *>> threads;
  for (const Span &span : spans)
    threads[span.thread].push_back(&span);
  std::string bytes;
  if (pbf_writer space(bytes); !spans.empty()) {
    PlaneWriter plane(space);
    for (const auto &[thread, own] : threads)
      plane.addLine(thread, own);
    plane.finish();
  }
  return bytes;
}
