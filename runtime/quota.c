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

// Returns 0 where the file is missing or its first word is no number.
static int64_t read_numbers(const char *folder, const char *name, int64_t *second) {
  char path[PATH_MAX], text[64], *rest;
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path ||
      !read_text(path, text, sizeof text))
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

static int64_t tighter(int64_t a, int64_t b) { return a && (!b || a < b) ? a : b; }

// Inside a container the group's own folder is often absent and its limit is at the mount's root.
static int64_t read_hierarchy(const char *mount, const char *controllers, const char *group) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, group) >= (int)sizeof folder)
    return 0;
  char *below_root = folder + strlen(folder) - strlen(group);
  int64_t quota = read_quota(folder);
  for (char *slash; (slash = strrchr(below_root, '/'));) {
    *slash = '\0';
    quota = tighter(quota, read_quota(folder));
  }
  return quota;
}

int64_t tenon_cgroup_quota(const char *membership, const char *mount) {
  char text[8192];
  if (!read_text(membership, text, sizeof text))
    return 0;
  int64_t quota = 0;
  // Lines are "id:controllers:group", with no controllers in version 2.
  for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line && (!*controllers || strstr(controllers, "cpu")))
      quota = tighter(quota, read_hierarchy(mount, controllers, line));
  }
  return quota;
}

static int32_t count_threads(void) {
  cpu_set_t sets[8];
  int64_t allowed = sched_getaffinity(0, sizeof sets, sets) ? 1 : CPU_COUNT_S(sizeof sets, sets);
  int64_t quota = tenon_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  return tighter(tighter(allowed, quota), TENON_MAX_THREADS);
}

int32_t tenon_available_threads(void) {
  static atomic_int known;
  if (!known)
    known = count_threads();
  return known;
}
