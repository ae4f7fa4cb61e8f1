#pragma once

#include <functional>

namespace tenon::mpi {

/// Runs `meeting`, which waits for every rank and cannot be given up. The process ends with an
/// error if the others do not come in time. So it does at once if one on this machine has exited
/// with status 0 before any other began to wait, which mpirun overlooks.
void watchOver(const std::function<void()> &meeting);

/// Null if TENON_JOIN_TIMEOUT is unset or valid.
const char *checkJoinTimeout();

} // namespace tenon::mpi
