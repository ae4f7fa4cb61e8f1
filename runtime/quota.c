// How many processors this process may use.
#include "pool.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// stdio would allocate, which a call must not.
static bool read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  ssize_t length = read(file, text, size - 1);
  close(file);
  text[length > 0 ? length : 0] = '\0';
  return length > 0;
}

static bool read_in(const char *folder, const char *name, char *text, size_t size) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
         read_text(path, text, size);
}

// Returns 0 where the file is missing or its first word is no number.
static int64_t read_numbers(const char *folder, const char *name, int64_t *second) {
  char text[64], *rest;
  if (!read_in(folder, name, text, sizeof text))
    return 0;
  int64_t first = strtol(text, &rest, 10);
  if (second)
    *second = strtol(rest, NULL, 10);
  return first;
}

static int64_t read_quota(const char *folder) {
  int64_t period = 0;
  int64_t quota = read_numbers(folder, "cpu.max", &period);
  if (quota == 0) {
    quota = read_numbers(folder, "cpu.cfs_quota_us", NULL);
    period = read_numbers(folder, "cpu.cfs_period_us", NULL);
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

// Counts a list such as "0-3,8". Returns 0 where the file is missing.
static int64_t count_listed(const char *folder, const char *name) {
  char text[4096];
  if (!read_in(folder, name, text, sizeof text))
    return 0;
  int64_t count = 0;
  for (char *rest = text; *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
    int64_t first = strtol(rest, &rest, 10);
    count += *rest == '-' ? strtol(rest + 1, &rest, 10) - first + 1 : 1;
  }
  return count;
}

static int64_t tighter(int64_t a, int64_t b) { return a && (!b || a < b) ? a : b; }

static int64_t read_cpuset(const char *folder) {
  return tighter(count_listed(folder, "cpuset.cpus.effective"),
                 count_listed(folder, "cpuset.effective_cpus"));
}

typedef int64_t limit_reader(const char *folder);

// Inside a container the group's own folder is often absent and its limit is at the mount's root.
static int64_t read_hierarchy(const char *mount, const char *name, const char *group,
                              limit_reader *read_limit) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s/%s%s", mount, name, group) >= (int)sizeof folder)
    return 0;
  char *below_root = folder + strlen(folder) - strlen(group);
  int64_t limit = read_limit(folder);
  for (char *slash; (slash = strrchr(below_root, '/'));) {
    *slash = '\0';
    limit = tighter(limit, read_limit(folder));
  }
  return limit;
}

static bool lists(char *names, const char *wanted) {
  for (const char *name; (name = strsep(&names, ","));)
    if (strcmp(name, wanted) == 0)
      return true;
  return false;
}

// `folders` ends with null. The first is the controller's name.
static int64_t read_groups(const char *membership, const char *mount, const char *const *folders,
                           limit_reader *read_limit) {
  char text[8192];
  if (!read_text(membership, text, sizeof text))
    return 0;
  int64_t limit = 0;
  // Lines are "id:controllers:group", with no controllers in version 2.
  for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !strstr(controllers, folders[0])))
      continue;
    limit = tighter(limit, read_hierarchy(mount, controllers, line, read_limit));
    // Whoever mounted version 1 named the folder, and need not have kept the kernel's order.
    if (lists(controllers, folders[0]))
      for (const char *const *folder = folders; *folder; ++folder)
        limit = tighter(limit, read_hierarchy(mount, *folder, line, read_limit));
  }
  return limit;
}

int64_t tenon_cgroup_quota(const char *membership, const char *mount) {
  static const char *const folders[] = {"cpu", "cpu,cpuacct", "cpuacct,cpu", NULL};
  return read_groups(membership, mount, folders, read_quota);
}

static int64_t count_affinity(void) {
  cpu_set_t sets[8];
  return sched_getaffinity(0, sizeof sets, sets) ? 1 : CPU_COUNT_S(sizeof sets, sets);
}

static int32_t count_most_threads(void) {
  static const char *const folders[] = {"cpuset", NULL};
  const char *membership = "/proc/self/cgroup", *mount = "/sys/fs/cgroup";
  int64_t processors = tighter(count_listed("/sys/devices/system/cpu", "online"),
                               read_groups(membership, mount, folders, read_cpuset));
  int64_t own = count_affinity();
  return tighter(tighter(processors > own ? processors : own, TENON_MAX_THREADS),
                 tenon_cgroup_quota(membership, mount));
}

int32_t tenon_most_threads(void) {
  static atomic_int known;
  if (!known)
    known = count_most_threads();
  return known;
}

int32_t tenon_available_threads(void) { return tighter(count_affinity(), tenon_most_threads()); }

uint64_t tenon_affinity_epoch(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return (uintptr_t)__builtin_thread_pointer() * UINT64_C(0x9e3779b97f4a7c15) +
         time.tv_sec * 1000000000 + time.tv_nsec;
}

int32_t tenon_usable_threads(const tenon_context *context, int32_t planned) {
  if (context->threads || planned == 1)
    return planned;
  // A count below the epoch in which it was found. Concurrent callers seldom share an entry.
  static _Atomic uint64_t recent[64];
  uint64_t epoch = tenon_affinity_epoch();
  uint64_t entry = recent[epoch >> 58];
  if (entry >> 16 << 16 != epoch << 16)
    recent[epoch >> 58] = entry = epoch << 16 | tenon_available_threads();
  return tighter(planned, (uint16_t)entry);
}
