#include "Base/Library/Ranks.h"

#include "tenon/mpi.h"

#include <cstdlib>
#include <dlfcn.h>

using namespace llvm;

bool tenon::isUnderMpirun() { return std::getenv("OMPI_COMM_WORLD_SIZE"); }

Error tenon::joinRanks(CallOptions &options) {
  void *library = dlopen("$ORIGIN/libtenon_mpi.so", RTLD_NOW);
  void *join = library ? dlsym(library, "tenon_mpi_join") : nullptr;
  if (!join)
    return createStringError("running under mpirun needs Open MPI 4, and a Tenon that was built "
                             "with libopenmpi-dev: " +
                             Twine(dlerror()));
  tenon_context context = {.threads = options.threads};
  if (reinterpret_cast<decltype(&tenon_mpi_join)>(join)(&context))
    return createStringError(Twine(context.error));
  options.threads = context.threads;
  options.transport = context.transport;
  return Error::success();
}

Expected<double> tenon::takeFromFirstRank(const CallOptions &options, double value) {
  const tenon_transport *transport = options.transport;
  if (!transport)
    return value;
  SmallVector<tenon_message> sends, receives;
  if (transport->rank != 0)
    receives.push_back({.peer = 0, .data = &value, .bytes = sizeof value});
  else
    for (int32_t peer = 1; peer < transport->rank_count; ++peer)
      sends.push_back({.peer = peer, .data = &value, .bytes = sizeof value});
  if (const char *failure = transport->exchange(transport->self, sends.data(), sends.size(),
                                                receives.data(), receives.size(), options.cancel))
    return createStringError(Twine(failure));
  return value;
}
