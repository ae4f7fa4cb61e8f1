/* Runs the devices of compiled libraries as the ranks of an Open MPI job. Valid C99 and C++.
 * Link libtenon_mpi.so, and start the program with mpirun. */
#ifndef TENON_MPI_H
#define TENON_MPI_H

#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Points context->transport at the ranks of MPI_COMM_WORLD, and sets context->threads, if that is
 * 0, to this rank's share of its machine. The first call waits until every rank has made it, and
 * ends the process with an error after 90 seconds, or TENON_JOIN_TIMEOUT. Later ones give the same
 * transport, which serves one call at a time.
 *
 * A program that initializes MPI must do so first, and finalizes it too. Otherwise this function
 * initializes MPI, which is finalized when the process exits with status 0. */
tenon_status tenon_mpi_join(tenon_context *context);

#ifdef __cplusplus
}
#endif

#endif /* TENON_MPI_H */
