#include "pjrt/Storage.h"

#include "Base/Support/AlignedMemory.h"
#include "Base/Support/Memory.h"
#include "pjrt/Entries.h"
#include "tenon/runtime.h"

#include "llvm/ADT/bit.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/MathExtras.h"

#include <deque>
#include <mutex>

using namespace tenon;
using namespace tenon::pjrt;

namespace {

/// From this size on, malloc may give freed memory back to the system.
constexpr size_t kLargeBytes = 64 << 10;

static_assert(Storage::kAlignment <= TENON_WORKSPACE_ALIGNMENT,
              "a large block has no room to spare");

/// Large blocks that have been released. It keeps as many bytes as are in use, or kMinIdleBytes.
class Recycler {
public:
  /// Null if there is none. Either way, `capacity` more bytes count as in use.
  char *take(size_t capacity) {
    std::lock_guard lock(mutex);
    usedBytes += capacity;
    auto block = llvm::find_if(idle, [&](Block block) { return block.capacity == capacity; });
    if (block == idle.end())
      return nullptr;
    char *data = block->data;
    idleBytes -= capacity;
    idle.erase(block);
    return data;
  }

  /// Null stands for an allocation that failed.
  void put(char *data, size_t capacity) {
    std::lock_guard lock(mutex);
    if (data) {
      idle.push_front({data, capacity});
      idleBytes += capacity;
    }
    usedBytes -= capacity;
    shrink(std::max(kMinIdleBytes, usedBytes));
  }

  void clear() {
    std::lock_guard lock(mutex);
    shrink(0);
  }

private:
  static constexpr size_t kMinIdleBytes = 512 << 20, kMaxIdleBlocks = 1024;

  struct Block {
    char *data;
    size_t capacity;
  };

  void shrink(size_t limit) {
    for (; idleBytes > limit || idle.size() > kMaxIdleBlocks; idle.pop_back()) {
      idleBytes -= idle.back().capacity;
      free(idle.back().data);
    }
  }

  std::mutex mutex;
  /// The latest, and so likeliest to be in a cache, come first.
  std::deque<Block> idle;
  size_t idleBytes = 0, usedBytes = 0;
};

/// Never destroyed, since a client may release buffers as the process ends.
Recycler &recycler = *new Recycler;

/// Eight sizes to an octave let large arrays of nearly one size share blocks. Small ones get room
/// to be aligned in, since malloc is several times as fast as posix_memalign.
size_t getCapacity(size_t bytes) {
  size_t padded = bytes + Storage::kAlignment;
  return padded < kLargeBytes
             ? padded
             : std::max(kLargeBytes, llvm::alignTo(bytes, llvm::bit_floor(bytes) / 8));
}

char *allocateFresh(size_t capacity, size_t &untouchedBytes) {
  if (errorToBool(checkMemory(untouchedBytes + capacity, "")))
    return nullptr;
  void *data = allocateAligned(capacity);
  if (data)
    untouchedBytes += capacity;
  return static_cast<char *>(data);
}

char *allocateLarge(size_t capacity, size_t &untouchedBytes) {
  char *data = recycler.take(capacity);
  if (data || (data = allocateFresh(capacity, untouchedBytes)))
    return data;
  recycler.clear();
  if (!(data = allocateFresh(capacity, untouchedBytes)))
    recycler.put(nullptr, capacity);
  return data;
}

} // namespace

llvm::Expected<std::shared_ptr<Storage>> Storage::allocate(size_t bytes, size_t &untouchedBytes) {
  size_t capacity = getCapacity(bytes);
  char *data = capacity < kLargeBytes ? static_cast<char *>(malloc(capacity))
                                      : allocateLarge(capacity, untouchedBytes);
  if (!data)
    return fail(std::errc::not_enough_memory, "{0}",
                toString(makeMemoryError(untouchedBytes + bytes, "arrays and workspace")));
  return std::make_shared<Storage>(data, capacity);
}

Storage::Storage(char *block, size_t capacity)
    : data(block + llvm::offsetToAlignedAddr(block, llvm::Align(kAlignment))), block(block),
      capacity(capacity) {}

Storage::~Storage() {
  if (giveBack)
    giveBack();
  else if (capacity < kLargeBytes)
    free(block);
  else
    recycler.put(block, capacity);
}
