// MLIR uses what `malloc` gives it for an op unchecked. The command has its process to itself, so
// it checks in MLIR's place, and such a failure ends the compilation as any other allocation's
// does.
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/ErrorHandling.h"

#include <atomic>
#include <dlfcn.h>

using Allocate = void *(*)(size_t);

// Under its own name it would be `noexcept`.
[[gnu::visibility("default")]] void *allocateChecked(size_t bytes) __asm__("malloc");

void *allocateChecked(size_t bytes) {
  static std::atomic<Allocate> next;
  if (!next)
    next = reinterpret_cast<Allocate>(dlsym(RTLD_NEXT, "malloc"));
  void *memory = next.load()(bytes);
  if (Dl_info caller; !memory && dladdr(__builtin_return_address(0), &caller) &&
                      llvm::StringRef(caller.dli_sname).starts_with("_ZN4mlir"))
    llvm::report_bad_alloc_error("no room for an op");
  return memory;
}
