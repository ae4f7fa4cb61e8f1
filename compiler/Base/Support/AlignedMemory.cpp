#include "Base/Support/AlignedMemory.h"

#include "tenon/runtime.h"

#include <cstdlib>
#include <sys/mman.h>

static constexpr size_t kHugePageBytes = 2 << 20;

size_t tenon::getBlockAlignment(size_t bytes) {
  return bytes < kHugePageBytes ? TENON_WORKSPACE_ALIGNMENT : kHugePageBytes;
}

void *tenon::allocateAligned(size_t bytes) {
  void *data = nullptr;
  if (posix_memalign(&data, getBlockAlignment(bytes), bytes) != 0)
    return nullptr;
  if (bytes >= kHugePageBytes)
    madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}
