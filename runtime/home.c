#include "home.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char home[PATH_MAX];

// The loader's path may be relative, so this runs before the program can change its folder.
__attribute__((constructor(101))) static void find_home(void) {
  Dl_info unused;
  struct link_map *map;
  if (dladdr1(home, &unused, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0]) {
    char current[PATH_MAX];
    bool is_relative = map->l_name[0] != '/' && getcwd(current, sizeof current);
    snprintf(home, sizeof home, "%s%s%s", is_relative ? current : "", is_relative ? "/" : "",
             map->l_name);
  } else if (readlink("/proc/self/exe", home, sizeof home - 1) < 0) {
    return;
  }
  char *slash = strrchr(home, '/');
  *(slash ? slash + 1 : home) = '\0';
}

const char *tenon_get_home(void) { return home; }

__attribute__((visibility("default"))) void tenon_set_home(const char *folder) {
  snprintf(home, sizeof home, "%s", folder);
}
