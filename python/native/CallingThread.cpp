#include "CallingThread.h"

#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <pthread.h>
#include <thread>
#include <utility>
#include <vector>

using namespace std::chrono_literals;
using namespace tenon::python;
using Clock = std::chrono::steady_clock;

/// A small call takes less time than waking a thread does.
bool Semaphore::spin() {
  for (auto end = Clock::now() + 50us; Clock::now() < end; std::this_thread::yield())
    if (sem_trywait(&semaphore) == 0)
      return true;
  return false;
}

void Semaphore::acquire() {
  if (!spin())
    while (sem_wait(&semaphore) != 0) {
    }
}

bool Semaphore::tryToAcquire() {
  if (spin())
    return true;
  std::chrono::nanoseconds end = (Clock::now() + 20ms).time_since_epoch();
  timespec limit = {end / 1s, (end % 1s).count()};
  return sem_clockwait(&semaphore, CLOCK_MONOTONIC, &limit) == 0;
}

namespace {

class Deputy {
public:
  ~Deputy() { start(nullptr); }

  void start(CallingThread::Job next) {
    work = next;
    hasWork.release();
  }

  /// A call takes its threads and their processors from the affinity of the thread that makes it.
  void takeCallersAffinity() {
    Mask own;
    if (sched_getaffinity(0, sizeof own, own.data()) != 0 ||
        std::memcmp(own.data(), processors.data(), sizeof own) == 0)
      return;
    processors = own;
    pthread_setaffinity_np(thread.native_handle(), sizeof own, own.data());
  }

private:
  using Mask = std::array<cpu_set_t, 8>;

  Mask processors{};
  CallingThread::Job work;
  Semaphore hasWork;
  std::jthread thread{[this] {
    while (hasWork.acquire(), work)
      std::exchange(work, nullptr)();
  }};
};

/// A job may call for more work, so a thread can need several.
thread_local std::vector<std::unique_ptr<Deputy>> idleDeputies;
thread_local CallingThread *served = nullptr;

/// The child of a fork has none of their threads.
void forgetDeputies() {
  for (std::unique_ptr<Deputy> &deputy : idleDeputies)
    std::ignore = deputy.release();
  idleDeputies.clear();
}

} // namespace

void CallingThread::serve(Job work, Job whileWaiting) {
  [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, forgetDeputies);
  if (idleDeputies.empty())
    idleDeputies.push_back(std::make_unique<Deputy>());
  std::unique_ptr<Deputy> deputy = std::move(idleDeputies.back());
  idleDeputies.pop_back();
  auto workAndEnd = [&] {
    served = this;
    work();
    job = nullptr;
    posted.release();
  };
  deputy->takeCallersAffinity();
  deputy->start(workAndEnd);
  for (;; done.release()) {
    while (!posted.tryToAcquire())
      whileWaiting();
    if (!job)
      break;
    job();
  }
  idleDeputies.push_back(std::move(deputy));
}

void CallingThread::post(Job next) {
  std::lock_guard turn(turns);
  job = next;
  posted.release();
  done.acquire();
}

CallingThread *CallingThread::getServed() { return served; }
