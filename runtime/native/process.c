// The library that holds what a process has one of.
#include "process.h"

#include "lapack_threads.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int64_t take_run_id(void) {
  static _Atomic int64_t runs;
  return ++runs;
}

// The list only grows, so it needs no lock.
typedef struct loaded_file {
  struct loaded_file *next;
  void *library;
  struct stat status;
} loaded_file;

static loaded_file *_Atomic files;

static bool is_same(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
         a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

// dlopen goes by the name if it has seen that, and otherwise by the file's identity.
static bool is_loaded_from(void *library, const char *path) {
  const char *name = strrchr(path, '/');
  char respelt[strlen(path) + sizeof "//.//."];
  snprintf(respelt, sizeof respelt, "%.*s//.//.%s", (int)(name - path), path, name);
  return dlopen(respelt, RTLD_NOW | RTLD_NOLOAD) == library;
}

static bool has_changed(void *library, const char *path) {
  struct link_map *map;
  if (!strrchr(path, '/') && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
    path = map->l_name;
  struct stat status;
  if (!strrchr(path, '/') || stat(path, &status))
    return false;
  for (const loaded_file *file = files; file; file = file->next)
    if (file->library == library)
      return !is_same(&file->status, &status);
  // Other code may have loaded it long ago.
  if (!is_loaded_from(library, path))
    return true;
  loaded_file *added = malloc(sizeof *added);
  if (added)
    *added = (loaded_file){NULL, library, status};
  while (added && !atomic_compare_exchange_weak(&files, &added->next, added))
    continue;
  return false;
}

__attribute__((visibility("default"))) const tenon_process tenon_this_process = {
    take_run_id, has_changed, tenon_enter_lapack, tenon_leave_lapack};
