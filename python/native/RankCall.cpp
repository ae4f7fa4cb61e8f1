#include "RankCall.h"

#include "Base/Library/Ranks.h"

using namespace tenon::python;

/// Messages do not say which call they belong to, so a rank makes one at a time.
static bool isBusy = false;

/// The transport, once there is one, and this rank's share of the threads.
static tenon::CallOptions job;

int32_t RankCall::joinJob() {
  CallOptions joined;
  if (isUnderMpirun()) {
    nb::gil_scoped_release released;
    check(joinRanks(joined));
  }
  job = joined;
  return getRank(job);
}

void RankCall::enter() {
  if (!job.transport)
    return;
  if (isBusy)
    throw Refusal{"this rank is already in a call of a program for several devices; "
                  "make them one at a time, in the same order on every rank"};
  isBusy = isBegun = true;
  options.transport = job.transport;
  if (options.threads == 0)
    options.threads = job.threads;
}

void RankCall::end() {
  // The others would take this rank's next call for the one that has failed.
  if (const tenon_transport *transport = options.transport; transport && !hasSucceeded)
    transport->abandon(transport->self, "its call raised an exception");
  isBusy = false;
}
