// The small libraries of which a process has one. Each library that calls kernels carries a copy of
// them, and the first to need one loads it.
#include "host.h"
#include "process.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const unsigned char registry_file[] = {
#embed "registry.so"
};
static const unsigned char process_file[] = {
#embed "process.so"
};
// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof registry_file != 0 && sizeof process_file != 0);

static void load_copy(const unsigned char *file, ssize_t size) {
  int descriptor = memfd_create("tenon", MFD_CLOEXEC);
  if (descriptor < 0)
    return;
  // Given a name that it has seen, dlopen would return the library that had it.
  char path[128];
  int detours = file == process_file ? 2 : 1;
  snprintf(path, sizeof path, "/proc/self/fd/%.*s%d", 6 * detours, "../fd/../fd/", descriptor);
  if (write(descriptor, file, size) == size)
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
  close(descriptor);
}

static void *open_shared(const char *soname, const unsigned char *file, size_t size, int scope) {
  void *library = dlopen(soname, RTLD_NOW | RTLD_NOLOAD | scope);
  if (library)
    return library;
  load_copy(file, size);
  // If two threads have each loaded one, both find the first.
  return dlopen(soname, RTLD_NOW | RTLD_NOLOAD | scope);
}

const tenon_registry *tenon_get_registry(bool is_global) {
  static const tenon_registry *_Atomic known;
  if (known && !is_global)
    return known;
  void *library = open_shared(TENON_REGISTRY_SONAME, registry_file, sizeof registry_file,
                              is_global ? RTLD_GLOBAL : RTLD_LOCAL);
  return known = library ? dlsym(library, "tenon_process_registry") : NULL;
}

const tenon_process *tenon_get_process(void) {
  static const tenon_process *_Atomic known;
  if (known)
    return known;
  void *library = open_shared(TENON_PROCESS_SONAME, process_file, sizeof process_file, RTLD_LOCAL);
  return known = library ? dlsym(library, "tenon_this_process") : NULL;
}
