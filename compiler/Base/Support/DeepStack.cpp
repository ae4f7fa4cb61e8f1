#include "Base/Support/DeepStack.h"

#include "Base/Support/Abandon.h"
#include "Base/Support/Memory.h"

#include "llvm/Support/Errno.h"

#include <cfenv>
#include <optional>
#include <pthread.h>

/// Only the pages that are touched take memory.
constexpr size_t kStackBytes = size_t(256) << 20;

static bool isCapped = false;

void tenon::capMemoryOnDeepStack() { isCapped = true; }

llvm::Error tenon::runOnDeepStack(llvm::function_ref<llvm::Error()> work, llvm::StringRef source) {
  std::optional<llvm::Error> result;
  auto task = [&] {
    // A thread inherits its creator's, which may flush subnormals or round in another direction.
    std::fesetenv(FE_DFL_ENV);
    std::optional<MemoryCap> cap;
    (void)runWithinMemory([&] {
      if (isCapped)
        cap.emplace();
      result.emplace(runAbandonable(work, source));
    });
  };
  auto start = [](void *closure) -> void * {
    (*static_cast<decltype(task) *>(closure))();
    return nullptr;
  };

  // llvm::thread would abort where this reports.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread;
  int status = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (status != 0)
    return llvm::createStringError("out of memory or threads: cannot start the compiler: " +
                                   llvm::sys::StrError(status));
  pthread_join(thread, nullptr);
  return result ? std::move(*result)
                : llvm::createStringError(source + (source.empty() ? "" : ": ") +
                                          "out of memory while compiling");
}
