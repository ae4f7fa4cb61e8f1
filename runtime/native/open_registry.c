// Each library that calls kernels carries a copy of the registry's, and the first to need it loads
// it.
#include "host.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const unsigned char file[] = {
#embed "registry.so"
};
// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof file != 0);

static void load_copy(void) {
  int descriptor = memfd_create("tenon", MFD_CLOEXEC);
  if (descriptor < 0)
    return;
  // Given a name that it has seen, dlopen would return the library that had it.
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/../fd/%d", descriptor);
  if (write(descriptor, file, sizeof file) == sizeof file)
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
  close(descriptor);
}

const tenon_registry *tenon_get_registry(bool is_global) {
  static const tenon_registry *_Atomic known;
  if (known && !is_global)
    return known;
  int flags = RTLD_NOW | RTLD_NOLOAD | (is_global ? RTLD_GLOBAL : RTLD_LOCAL);
  void *library = dlopen(TENON_REGISTRY_SONAME, flags);
  if (!library) {
    load_copy();
    // If two threads have each loaded one, both find the first.
    library = dlopen(TENON_REGISTRY_SONAME, flags);
  }
  return known = library ? dlsym(library, "tenon_process_registry") : NULL;
}
