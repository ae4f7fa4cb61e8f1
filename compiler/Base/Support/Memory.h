// Linux grants memory that it does not have, and kills the process that comes to use it. So a large
// allocation is compared with what is left before it is made.
#pragma once

#include "llvm/Support/Error.h"

#include <sys/resource.h>

namespace tenon {

/// The bytes that the system and the process's control groups have left, by the files below `root`.
uint64_t getPhysicalHeadroom(llvm::StringRef root = "");

/// That, or less if the process's resource limits leave less.
uint64_t getAvailableMemory();

/// Fails unless `bytes` more can be had for `purpose`. Small amounts pass without a system call.
llvm::Error checkMemory(uint64_t bytes, const llvm::Twine &purpose);

/// Whether checkMemory looks at an amount this large.
bool isWorthChecking(uint64_t bytes);

/// Untouched memory still counts as available, so what a call needs is checked as one sum.
llvm::Error checkMemoryForCall(uint64_t resultBytes, uint64_t workspaceBytes);

/// The error for an allocation that has failed.
llvm::Error makeMemoryError(uint64_t bytes, const llvm::Twine &purpose);

/// Returns false if an allocation in `work` fails. No destructors run in the code that this cuts
/// short, so what it was changing is neither freed nor fit for use.
[[nodiscard]] bool runWithinMemory(llvm::function_ref<void()> work);

/// While it lives, Linux refuses the whole process the memory that it could not supply.
class MemoryCap {
public:
  MemoryCap();
  MemoryCap(const MemoryCap &) = delete;
  MemoryCap &operator=(const MemoryCap &) = delete;
  ~MemoryCap();

private:
  rlimit previous{};
};

} // namespace tenon
