#include "Base/Support/Memory.h"

#include "Base/Support/AlignedMemory.h"
#include "Base/Support/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

using namespace llvm;
using namespace tenon;

namespace {

/// A made-up /proc and /sys, of a system with 3072 bytes left.
class Headroom : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(sys::fs::createUniqueDirectory("tenon", root));
    write("/proc/meminfo", "MemTotal:  9 kB\nMemAvailable:   2 kB\nSwapFree:  1 kB\n");
  }
  void TearDown() override { sys::fs::remove_directories(root); }

  void write(StringRef name, StringRef text) {
    std::string path = (root + name).str();
    ASSERT_FALSE(sys::fs::create_directories(sys::path::parent_path(path)));
    cantFail(writeFile(path, text));
  }

  SmallString<128> root;
};

TEST_F(Headroom, IsTheSystemsWithoutALimit) {
  write("/proc/self/cgroup", "0::/a\n");
  write("/sys/fs/cgroup/a/memory.max", "max\n");
  EXPECT_EQ(getPhysicalHeadroom(root), 3072);
}

TEST_F(Headroom, IsTheTightestGroupsAndCountsCachedFilesAsFree) {
  write("/proc/self/cgroup", "0::/a/b\n");
  write("/sys/fs/cgroup/a/b/memory.max", "2000\n");
  write("/sys/fs/cgroup/a/memory.max", "1000\n");
  write("/sys/fs/cgroup/a/memory.current", "900\n");
  write("/sys/fs/cgroup/a/memory.stat", "anon 870\ninactive_file 10\nactive_file 20\n");
  EXPECT_EQ(getPhysicalHeadroom(root), 130);
}

TEST_F(Headroom, FindsAContainersLimitInVersion1) {
  write("/proc/self/cgroup", "4:memory:/absent/here\n1:cpu:/\n0::/\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n");
  write("/sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file 50\n");
  EXPECT_EQ(getPhysicalHeadroom(root), 150);
}

TEST(MemoryCap, RefusesWhatLinuxWouldOnlyPromise) {
  size_t bytes = 2 * getPhysicalHeadroom();
  auto isGranted = [&] {
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
  };
  bool wasGranted = isGranted();
  {
    MemoryCap cap;
    EXPECT_FALSE(isGranted());
  }
  EXPECT_EQ(isGranted(), wasGranted);
}

TEST(RunWithinMemory, SurvivesLlvmsAllocator) {
  SmallVector<char> vector;
  EXPECT_FALSE(runWithinMemory([&] { vector.reserve(size_t(1) << 60); }));
  EXPECT_TRUE(runWithinMemory([&] { vector.reserve(1000); }));
}

} // namespace

TEST(AlignedMemory, StartsOnAHugePageIfItFillsOne) {
  constexpr size_t kHugePage = 2 << 20;
  EXPECT_EQ(tenon::getBlockAlignment(kHugePage - 1), 64u);
  for (auto [bytes, alignment] : {std::pair<size_t, size_t>{100, 64}, {kHugePage, kHugePage}}) {
    void *data = tenon::allocateAligned(bytes);
    EXPECT_TRUE(data && reinterpret_cast<uintptr_t>(data) % alignment == 0);
    free(data);
  }
}
