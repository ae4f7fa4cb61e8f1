// Built with exceptions.

#include "Base/Support/Memory.h"

#include "llvm/Support/ErrorHandling.h"

#include <mutex>
#include <new>

bool tenon::runWithinMemory(llvm::function_ref<void()> work) {
  // LLVM would abort where `malloc` fails, though `new` throws.
  static std::once_flag installed;
  std::call_once(
      installed, llvm::install_bad_alloc_error_handler,
      [](void *, const char *, bool) { throw std::bad_alloc(); }, nullptr);
  try {
    work();
    return true;
  } catch (const std::bad_alloc &) {
    return false;
  }
}
