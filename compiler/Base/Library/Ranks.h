// Running as one rank of a job under mpirun. Only joining it loads libtenon_mpi.so, and so MPI.
#pragma once

#include "tenon/Library.h"

namespace tenon {

bool isUnderMpirun();

/// Does for `options` what tenon_mpi_join does for a context.
llvm::Error joinRanks(CallOptions &options);

/// A process that has joined no job is its own first rank.
inline int32_t getRank(const CallOptions &options) {
  return options.transport ? options.transport->rank : 0;
}

/// The first rank's `value`. All ranks must ask for it between the same two calls.
llvm::Expected<double> takeFromFirstRank(const CallOptions &options, double value);

} // namespace tenon
