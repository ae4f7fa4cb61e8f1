#include "Base/Support/Memory.h"

// MLIR and LLVM are not instrumented. Their copies of LLVM's allocators would not unpoison the
// memory that our copies poison.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }

/// The fuzzers' machine is small, so that inputs which rightly need much memory are refused.
uint64_t tenon::getAvailableMemory() { return 4 << 20; }
