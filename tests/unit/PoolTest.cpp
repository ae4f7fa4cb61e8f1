#include "runtime/pool.h"
#include "TemporaryFolder.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <filesystem>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace tenon::test;

template <typename Task>
static void run(int32_t threads, int64_t count, Task task) {
  tenon_pool.run(
      tenon_pool.self, threads, count,
      [](void *closure, int64_t index, int32_t worker) {
        (*static_cast<Task *>(closure))(index, worker);
      },
      &task);
}

/// Whether every task runs once, on a worker that is in range and busy with nothing else.
static bool runsEachOnce(int32_t threads, int64_t count) {
  std::vector<int> runs(count);
  std::vector<std::atomic<int>> busy(threads);
  std::atomic<bool> isRight = true;
  run(threads, count, [&](int64_t index, int32_t worker) {
    if (worker < 0 || worker >= threads || busy[worker]++ != 0)
      return void(isRight = false);
    ++runs[index];
    --busy[worker];
  });
  return isRight && std::ranges::count(runs, 1) == count;
}

/// Runs `task` once on each of `threads` threads, and hangs if the pool has fewer.
template <typename Task>
static void runTogether(int32_t threads, Task task) {
  std::atomic<int32_t> arrived = 0;
  run(threads, threads, [&](int64_t, int32_t worker) {
    for (++arrived; arrived < threads;)
      std::this_thread::yield();
    task(worker);
  });
}

template <typename Check>
static bool holdsInChild(Check check) {
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(!check());
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

static int64_t countThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Pool, RunsEachTaskOnce) {
  for (int round = 0; round < 50; ++round)
    for (int32_t threads : {5, 1, 2, 3})
      for (int64_t count : {0, 1, 2, 3, 63, 64, 65, 1000})
        ASSERT_TRUE(runsEachOnce(threads, count)) << count << " tasks on " << threads;
  EXPECT_TRUE(runsEachOnce(4, 1000003));
}

TEST(Pool, ServesConcurrentCallers) {
  std::vector<std::jthread> callers;
  for (int32_t threads : {2, 3, 4})
    callers.emplace_back([=] {
      for (int64_t count = 0; count < 500; ++count)
        ASSERT_TRUE(runsEachOnce(threads, count));
    });
}

TEST(Pool, WakesSleepingWorkersAndCaller) {
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> finished = 0;
    runTogether(3, [&](int32_t worker) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2 * worker));
      ++finished;
    });
    EXPECT_EQ(finished, 3);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

TEST(Pool, OthersTakeOverFromASlowThread) {
  std::atomic<int> finished = 0;
  run(2, 40, [&](int64_t index, int32_t) {
    while (index == 0 && finished < 39)
      std::this_thread::yield();
    ++finished;
  });
  EXPECT_EQ(finished, 40);
}

TEST(Pool, WorkersTakeTheCallersFloatMode) {
  for (int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    runTogether(2, [&](int32_t) {
      volatile float one = 1, tiny = 1e-20f;
      EXPECT_EQ(one + tiny > 1, mode == FE_UPWARD);
    });
  }
}

TEST(Pool, StartsAfreshAfterForkAndOnlyWhenNeeded) {
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer starts no thread in the child of a process that has some";
#endif
  runTogether(2, [](int32_t) {});
  EXPECT_TRUE(holdsInChild([] {
    if (!runsEachOnce(1, 100) || !runsEachOnce(4, 1) || countThreads() != 1)
      return false;
    runTogether(3, [](int32_t) {});
    return countThreads() == 3;
  }));
}

/// Whether the workers of a caller that has the mask `given` then have `expected`.
static bool leavesWorkersOn(const cpu_set_t &given, const cpu_set_t &expected) {
  sched_setaffinity(0, sizeof given, &given);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::atomic<bool> isRight = true;
  runTogether(3, [&](int32_t worker) {
    cpu_set_t own;
    if (worker != 0 && (sched_getaffinity(0, sizeof own, &own) || !CPU_EQUAL(&own, &expected)))
      isRight = false;
  });
  return isRight;
}

TEST(Pool, FollowsEachCallersAffinity) {
  auto isRight = [] {
    cpu_set_t all, one{};
    sched_getaffinity(0, sizeof all, &all);
    CPU_SET(sched_getcpu(), &one);
    int32_t usual = tenon_available_threads();
    return usual <= tenon_most_threads() && leavesWorkersOn(one, one) &&
           tenon_available_threads() == 1 && leavesWorkersOn(all, all) &&
           tenon_available_threads() == usual && leavesWorkersOn(one, all);
  };
  // This style starts the program again, and so with no workers and no fork of a threaded process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(!isRight()), testing::ExitedWithCode(0), "");
}

TEST(Pool, ReadsCgroupQuotas) {
  TemporaryFolder root;
  auto getQuota = [&](const char *membership) {
    return tenon_cgroup_quota(root.write("membership", membership).c_str(), root.path.c_str());
  };
  root.write("a/cpu.max", "250000 100000\n");
  root.write("a/b/cpu.max", "max 100000\n");
  root.write("a/c/cpu.max", "50000 100000\n");
  EXPECT_EQ(getQuota("0::/\n"), 0);
  EXPECT_EQ(getQuota("0::/a/b\n"), 3);
  EXPECT_EQ(getQuota("0::/a/c\n"), 1);

  root.write("cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("cpu,cpuacct/free/cpu.cfs_quota_us", "-1\n");
  root.write("cpu,cpuacct/free/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(getQuota("5:memory:/a\n4:cpu,cpuacct:/free\n"), 4);
  EXPECT_EQ(getQuota("4:cpu,cpuacct:/hidden/by/container"), 4);
  EXPECT_EQ(getQuota("4:cpuacct,cpu:/free\n"), 4);
  EXPECT_EQ(getQuota("4:cpuacct:/\n3:cpuset:/\n"), 0);
  EXPECT_EQ(getQuota("nonsense\n\n"), 0);
}
