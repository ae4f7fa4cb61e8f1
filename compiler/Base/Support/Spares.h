#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <array>
#include <atomic>
#include <memory>

namespace tenon {

/// Idle objects that are dear to make, for any thread to use next. There is no lock, which a fork
/// could leave held, and no destructor, which could run at exit while a thread still works.
template <typename T, size_t kMost>
class Spares {
public:
  /// Null if there is none.
  std::unique_ptr<T> take() {
    for (std::atomic<T *> &slot : slots)
      if (slot.load(std::memory_order_relaxed))
        if (T *spare = slot.exchange(nullptr))
          return std::unique_ptr<T>(spare);
    return nullptr;
  }

  void put(std::unique_ptr<T> spare) {
    for (std::atomic<T *> &slot : slots)
      if (T *empty = nullptr; slot.compare_exchange_strong(empty, spare.get()))
        return (void)spare.release(); // NOLINT(bugprone-unused-return-value)
  }

  void removeIf(llvm::function_ref<bool(const T &)> isUnwanted) {
    for (std::atomic<T *> &slot : slots)
      if (slot.load(std::memory_order_relaxed))
        if (std::unique_ptr<T> spare(slot.exchange(nullptr)); spare && !isUnwanted(*spare))
          put(std::move(spare));
  }

private:
  std::array<std::atomic<T *>, kMost> slots = {};
};

} // namespace tenon
