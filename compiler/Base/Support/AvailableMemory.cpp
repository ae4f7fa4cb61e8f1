#include "Base/Support/Memory.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace tenon;

namespace {

constexpr uint64_t kUnlimited = UINT64_MAX;

/// What the two versions of control groups call the same things.
struct Hierarchy {
  StringLiteral folder, limit, usage, statisticsPrefix;
};
constexpr Hierarchy kVersion1{"/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                              "total_"};
constexpr Hierarchy kVersion2{"", "memory.max", "memory.current", ""};

std::string readText(const Twine &path) {
  auto file = MemoryBuffer::getFileAsStream(path);
  return file ? (*file)->getBuffer().str() : "";
}

/// The bytes given by the line of `text` that starts with `key`.
std::optional<uint64_t> findBytes(StringRef text, const Twine &key = "") {
  std::string start = key.str();
  for (StringRef line : split(text, '\n')) {
    uint64_t number = 0;
    if (line.consume_front(start) && !(line = line.ltrim()).consumeInteger(10, number))
      return line == " kB" ? number << 10 : number;
  }
  return std::nullopt;
}

uint64_t subtract(uint64_t limit, uint64_t used) { return limit - std::min(limit, used); }

uint64_t readSystem(StringRef root) {
  std::string text = readText(root + "/proc/meminfo");
  return SaturatingAdd(findBytes(text, "MemAvailable:").value_or(kUnlimited),
                       findBytes(text, "SwapFree:").value_or(0));
}

uint64_t readGroup(const Twine &folder, const Hierarchy &names) {
  uint64_t limit = findBytes(readText(folder + "/" + names.limit)).value_or(kUnlimited);
  // Version 1 spells "none" as a number near 2^63.
  if (limit >> 62)
    return kUnlimited;
  uint64_t used = findBytes(readText(folder + "/" + names.usage)).value_or(0);
  // The kernel drops cached files before it kills anything.
  std::string statistics = readText(folder + "/memory.stat");
  for (StringRef cache : {"active_file", "inactive_file"})
    used = subtract(used, findBytes(statistics, names.statisticsPrefix + cache).value_or(0));
  return subtract(limit, used);
}

/// Each group above the process's own limits it too. Within a container, only the top may exist.
uint64_t readGroups(StringRef root) {
  uint64_t least = kUnlimited;
  std::string membership = readText(root + "/proc/self/cgroup");
  for (StringRef line : split(membership, '\n')) {
    auto [controllers, group] = line.split(':').second.split(':');
    if (!controllers.empty() && controllers != "memory")
      continue;
    const Hierarchy &names = controllers.empty() ? kVersion2 : kVersion1;
    for (; !group.empty(); group = sys::path::parent_path(group))
      least = std::min(least, readGroup(root + "/sys/fs/cgroup" + names.folder + group, names));
  }
  return least;
}

uint64_t readUsage(StringRef key) {
  return findBytes(readText("/proc/self/status"), key).value_or(0);
}

uint64_t readResourceLimit(int resource, StringRef usageKey) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return kUnlimited;
  return subtract(limit.rlim_cur, readUsage(usageKey));
}

} // namespace

uint64_t tenon::getPhysicalHeadroom(StringRef root) {
  return std::min(readSystem(root), readGroups(root));
}

uint64_t tenon::getAvailableMemory() {
  return std::min({getPhysicalHeadroom(), readResourceLimit(RLIMIT_AS, "VmSize:"),
                   readResourceLimit(RLIMIT_DATA, "VmData:")});
}

MemoryCap::MemoryCap() {
  getrlimit(RLIMIT_DATA, &previous);
  rlimit cap = previous;
  cap.rlim_cur = std::min(cap.rlim_cur, SaturatingAdd(readUsage("VmData:"), getPhysicalHeadroom()));
  setrlimit(RLIMIT_DATA, &cap);
}

MemoryCap::~MemoryCap() { setrlimit(RLIMIT_DATA, &previous); }
