#pragma once

#include "llvm/Support/FormatVariadic.h"

#include <chrono>

namespace tenon {

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

inline std::string formatSeconds(double seconds) {
  return seconds >= 1      ? llvm::formatv("{0:f3} s", seconds).str()
         : seconds >= 1e-3 ? llvm::formatv("{0:f3} ms", seconds * 1e3).str()
                           : llvm::formatv("{0:f3} us", seconds * 1e6).str();
}

} // namespace tenon
