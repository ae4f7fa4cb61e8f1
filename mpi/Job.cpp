// The process's one place in its job, from joining it to leaving it.
#include "Channels.h"
#include "ThreadShare.h"
#include "Watch.h"

#include "tenon/mpi.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <unistd.h>

using namespace tenon::mpi;

namespace {

constexpr const char *kFinalized = "MPI has been finalized";

struct Job {
  explicit Job(MPI_Comm communicator)
      : communicator(communicator), threads(findThreadShare(communicator)), channels(communicator) {
  }

  MPI_Comm communicator;
  int32_t threads;
  Channels channels;
  tenon_transport transport = {};
  pid_t process = getpid();
  bool isClosed = false;
};

/// It guards the job, which is never destroyed, since a thread may be in a call at exit.
std::mutex mutex;
Job *job;

/// Null if this thread may call MPI, which is initialized.
const char *findThreadObstacle() {
  int level, isMain;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&isMain);
  return level >= MPI_THREAD_SERIALIZED || isMain
             ? nullptr
             : "MPI was initialized for its main thread only; use MPI_THREAD_SERIALIZED";
}

const char *findObstacle() {
  if (job->isClosed)
    return kFinalized;
  if (job->process != getpid())
    return "the child of a fork is not a rank of the job";
  return findThreadObstacle();
}

const char *exchange(void *, const tenon_message *sends, int32_t sendCount,
                     const tenon_message *receives, int32_t receiveCount,
                     const volatile int32_t *cancel) {
  std::lock_guard lock(mutex);
  if (const char *obstacle = findObstacle())
    return obstacle;
  return job->channels.exchange({sends, size_t(sendCount)}, {receives, size_t(receiveCount)},
                                cancel);
}

const char *post(void *, const tenon_message *message) {
  std::lock_guard lock(mutex);
  if (const char *obstacle = findObstacle())
    return obstacle;
  return job->channels.post(*message);
}

void abandon(void *, const char *reason) {
  std::lock_guard lock(mutex);
  if (!findObstacle())
    job->channels.abandon(reason);
}

/// MPI_Finalize waits for every rank, and so for ever if one of them waits for this one. But it
/// begins by deleting the attributes of MPI_COMM_SELF, whoever has called it.
int leave(MPI_Comm, int, void *, void *) {
  std::lock_guard lock(mutex);
  job->channels.close();
  job->isClosed = true;
  return MPI_Comm_free(&job->communicator);
}

/// mpirun ends the whole job with an error when a rank exits without finalizing.
void finalizeOnSuccess(int status, void *) {
  if (status != EXIT_SUCCESS || job->process != getpid() || !mutex.try_lock())
    return;
  bool isClosed = job->isClosed;
  mutex.unlock();
  if (!isClosed)
    MPI_Finalize();
}

const char *join() {
  int isInitialized, isFinalized;
  MPI_Initialized(&isInitialized);
  MPI_Finalized(&isFinalized);
  if (isFinalized)
    return kFinalized;
  if (const char *obstacle = checkJoinTimeout())
    return obstacle;
  int provided;
  if (!isInitialized)
    watchOver([&] { MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided); });
  if (const char *obstacle = findThreadObstacle())
    return obstacle;

  MPI_Comm communicator;
  watchOver([&] { MPI_Comm_dup(MPI_COMM_WORLD, &communicator); });
  // MPI is in no usable state after an error of its own, so that ends the job.
  MPI_Comm_set_errhandler(communicator, MPI_ERRORS_ARE_FATAL);
  job = new Job(communicator);
  job->transport = {.rank = job->channels.getRank(),
                    .rank_count = job->channels.getRankCount(),
                    .exchange = exchange,
                    .post = post,
                    .abandon = abandon};

  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  if (!isInitialized)
    on_exit(finalizeOnSuccess, nullptr);
  return nullptr;
}

} // namespace

tenon_status tenon_mpi_join(tenon_context *context) {
  std::lock_guard lock(mutex);
  if (const char *obstacle = job ? findObstacle() : join()) {
    std::snprintf(context->error, sizeof context->error, "%s", obstacle);
    return TENON_TRANSFER_FAILED;
  }
  context->transport = &job->transport;
  if (context->threads == 0)
    context->threads = job->threads;
  return TENON_OK;
}
