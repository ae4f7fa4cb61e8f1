#include "Driver/Profile/MachineLimits.h"

#include "Base/Support/AlignedMemory.h"
#include "Base/Support/Memory.h"
#include "Base/Support/Stopwatch.h"
#include "runtime/pool.h"

#include "llvm/ADT/ScopeExit.h"

#include <cstring>

using namespace llvm;
using namespace tenon;

namespace {

/// Enough independent sums to hide the latency of the instructions, and few enough for registers.
constexpr int kChains = 12;
constexpr int64_t kStepsPerTask = 200'000, kTasksPerThread = 8;
constexpr size_t kMemoryBytes = 256 << 20, kBytesPerTask = 2 << 20;
/// The fastest trial counts.
constexpr int kMultiplyTrials = 20, kReadTrials = 8;

/// The two loops, on vectors of `kLanes` floats. They are inlined where the instructions are known.
template <int kLanes>
struct Loops {
  using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;

  [[gnu::always_inline]] static void multiply() {
    volatile float unknown = 0.999f;
    Vector factor = Vector{} + unknown, sums[kChains];
    for (Vector &sum : sums)
      sum = Vector{} + unknown;
    for (int64_t step = 0; step < kStepsPerTask; ++step)
#pragma unroll
      for (Vector &sum : sums)
        sum = sum * factor + factor;
    for (const Vector &sum : sums) [[maybe_unused]]
      volatile Vector kept = sum;
  }

  [[gnu::always_inline]] static void read(const char *memory) {
    const auto *vectors = reinterpret_cast<const volatile Vector *>(memory);
#pragma unroll 8
    for (size_t i = 0; i < kBytesPerTask / sizeof(Vector); ++i) [[maybe_unused]]
      Vector loaded = vectors[i];
  }
};

struct Instructions {
  int lanes;
  void (*multiply)();
  void (*read)(const char *);
};

[[gnu::target("avx512f")]] void multiply16() { Loops<16>::multiply(); }
[[gnu::target("avx512f")]] void read16(const char *memory) { Loops<16>::read(memory); }
[[gnu::target("fma")]] void multiply8() { Loops<8>::multiply(); }
[[gnu::target("fma")]] void read8(const char *memory) { Loops<8>::read(memory); }

Instructions getWidestInstructions() {
  if (__builtin_cpu_supports("avx512f"))
    return {16, multiply16, read16};
  if (__builtin_cpu_supports("fma"))
    return {8, multiply8, read8};
  return {4, Loops<4>::multiply, Loops<4>::read};
}

double getTasksPerSecond(int32_t threads, int trials, int64_t count,
                         function_ref<void(int64_t)> task) {
  auto run = [](void *closure, int64_t index, int32_t) {
    (*static_cast<decltype(task) *>(closure))(index);
  };
  double best = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Stopwatch stopwatch;
    tenon_pool.run(tenon_pool.self, threads, count, run, &task);
    best = std::max(best, count / stopwatch.seconds());
  }
  return best;
}

} // namespace

Expected<Profile::Machine> tenon::measureMachineLimits(int32_t threads) {
  constexpr StringLiteral kPurpose = "measuring the memory's bandwidth";
  if (Error error = checkMemory(kMemoryBytes, kPurpose))
    return error;
  auto *memory = static_cast<char *>(allocateAligned(kMemoryBytes));
  if (!memory)
    return makeMemoryError(kMemoryBytes, kPurpose);
  scope_exit release([&] { std::free(memory); });
  // Pages that were never written are all one page.
  std::memset(memory, 1, kMemoryBytes);

  Instructions widest = getWidestInstructions();
  int64_t tasks = kTasksPerThread * std::min(threads, tenon_available_threads());
  double multiplies =
      getTasksPerSecond(threads, kMultiplyTrials, tasks, [&](int64_t) { widest.multiply(); });
  double reads = getTasksPerSecond(threads, kReadTrials, kMemoryBytes / kBytesPerTask,
                                   [&](int64_t i) { widest.read(memory + i * kBytesPerTask); });
  return Profile::Machine{threads, multiplies * kStepsPerTask * kChains * widest.lanes * 2,
                          reads * kBytesPerTask};
}
