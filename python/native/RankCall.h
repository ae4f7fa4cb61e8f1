#pragma once

#include "Errors.h"

#include "tenon/Library.h"

namespace tenon::python {

/// Lives as long as a call. Once the process has joined a job, it makes that of a program for
/// several devices a call of all the ranks. It is used with the GIL.
class RankCall {
public:
  /// Returns this process's rank. Without mpirun that is 0, and there is nothing to join.
  static int32_t joinJob();

  explicit RankCall(CallOptions &options) : options(options) {}
  RankCall(const RankCall &) = delete;
  ~RankCall() {
    if (isBegun)
      end();
  }

  /// Gives the options a transport if they need one. `library` is null until it has been chosen.
  void begin(const Library *library) {
    if (!isBegun && (options.transport || (library && library->deviceCount() > 1)))
      enter();
  }

  void succeed() { hasSucceeded = true; }

private:
  void enter();
  void end();

  CallOptions &options;
  bool isBegun = false, hasSucceeded = false;
};

} // namespace tenon::python
