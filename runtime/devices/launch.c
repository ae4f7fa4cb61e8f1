// Calls a spread program: all of its devices as threads, or the one of this process's rank.
#include "agreement.h"
#include "team.h"

#include "runtime/pool.h"

#include <pthread.h>
#include <string.h>

// Every device computes all the results. The first writes them to the caller's memory, but for
// those that may overwrite an argument which the others are still reading.
static bool needs_spare(const tenon_function *function, int32_t device, int32_t result) {
  return device != 0 || function->donors[result] >= 0;
}

// The head of a device's part of the workspace. Its own workspace and its spare results follow.
typedef struct state {
  _Alignas(TENON_WORKSPACE_ALIGNMENT) tenon_context context;
  tenon_status status;
} state;

typedef struct job {
  const tenon_program *program;
  const int64_t *const *shapes;
  const void *const *arguments;
  void *const *results;
  // What each device's context starts as.
  tenon_context model;
  const int64_t *result_bytes;
  size_t first_bytes, other_bytes, all_bytes;
  const tenon_executor *executor;
  pthread_mutex_t turn;
  int64_t run_id;
} job;

static size_t align(size_t bytes) {
  return (bytes + TENON_WORKSPACE_ALIGNMENT - 1) & -(size_t)TENON_WORKSPACE_ALIGNMENT;
}

static tenon_status plan(job *job, tenon_context *context, int64_t *result_bytes) {
  const tenon_function *function = &job->program->function;
  job->result_bytes = result_bytes;
  job->model = *context;
  // With few threads each device keeps to its own. With more, they take turns at using them all.
  int32_t threads = context->threads ? context->threads : tenon_most_threads();
  if (threads > 0 && threads < 2 * function->device_count)
    job->model.threads = 1;
  tenon_status status = tenon_measure(job->program, &job->model, job->shapes, NULL, result_bytes,
                                      &job->model.workspace_bytes);
  if (status)
    return tenon_fail(context, status, "%s", job->model.error);

  bool overflows = false;
  job->first_bytes = job->other_bytes = sizeof(state) + align(job->model.workspace_bytes);
  for (int32_t i = 0; i < function->result_count; ++i) {
    job->first_bytes += needs_spare(function, 0, i) ? align(result_bytes[i]) : 0;
    overflows |=
        __builtin_add_overflow(job->other_bytes, align(result_bytes[i]), &job->other_bytes);
  }
  if (overflows || job->other_bytes > INT64_MAX / function->device_count)
    return tenon_fail(context, TENON_BAD_SHAPE,
                      "for these arguments the workspace's size overflows");
  job->all_bytes = job->first_bytes + (function->device_count - 1) * job->other_bytes;
  return TENON_OK;
}

tenon_status tenon_prepare_devices(const tenon_function *self, tenon_context *context,
                                   const int64_t *const *shapes, int64_t *const *result_shapes,
                                   size_t *workspace_bytes) {
  tenon_status status = tenon_prepare(self, context, shapes, result_shapes, workspace_bytes);
  if (status || context->transport)
    return status;
  job job = {(const tenon_program *)self, shapes};
  int64_t result_bytes[self->result_count + 1];
  status = plan(&job, context, result_bytes);
  *workspace_bytes = job.all_bytes;
  return status;
}

static tenon_status run_device(const job *job, tenon_context *context, tenon_device device,
                               void *const *results) {
  int64_t counts[2][device.transport->rank_count];
  memset(counts, 0, sizeof counts);
  device.sent = counts[0];
  device.received = counts[1];
  tenon_status status =
      tenon_run(job->program, context, job->shapes, job->arguments, results, &device);
  if (!status && !context->reserved[TENON_REPLICAS_SLOT])
    status = tenon_check_same_results(job->program, context, results, job->result_bytes);
  return status ? status : tenon_meet_at_end(context, &device);
}

static state *get_state(const job *job, int32_t device) {
  size_t offset = device ? job->first_bytes + (device - 1) * job->other_bytes : 0;
  return (state *)((char *)job->model.workspace + offset);
}

static void place_results(const job *job, int32_t device, void **results) {
  const tenon_function *function = &job->program->function;
  char *spare = (char *)(get_state(job, device) + 1) + align(job->model.workspace_bytes);
  for (int32_t i = 0; i < function->result_count; ++i) {
    results[i] = job->results[i];
    if (!needs_spare(function, device, i))
      continue;
    if (device != 0 || results[i] == job->arguments[function->donors[i]])
      results[i] = spare;
    spare += align(job->result_bytes[i]);
  }
}

static void run_member(void *closure, tenon_device *device) {
  job *job = closure;
  device->run_id = &job->run_id;
  const tenon_transport *transport = device->transport;
  state *own = get_state(job, transport->rank);
  own->context = job->model;
  own->context.workspace = own + 1;
  own->context.transport = transport;
  void *results[job->program->function.result_count + 1];
  place_results(job, transport->rank, results);
  if ((own->status = run_device(job, &own->context, *device, results)))
    transport->abandon(transport->self, own->context.error);
}

static void run_in_turn(void *self, int32_t threads, int64_t count, tenon_task task,
                        void *closure) {
  job *job = self;
  pthread_mutex_lock(&job->turn);
  job->executor->run(job->executor->self, threads, count, task, closure);
  pthread_mutex_unlock(&job->turn);
}

static tenon_status call_as_threads(job *job, tenon_context *context) {
  const tenon_function *function = &job->program->function;
  int64_t result_bytes[function->result_count + 1];
  tenon_status status = plan(job, context, result_bytes);
  if (status || (status = tenon_check_workspace(context, job->all_bytes)) ||
      (status = tenon_check_buffers(job->program, context, job->shapes, job->arguments,
                                    job->results, job->all_bytes)))
    return status;
  job->executor = context->executor ? context->executor : &tenon_pool;
  job->model.executor = &(tenon_executor){run_in_turn, job};

  int32_t failed = tenon_run_team(function->device_count, run_member, job);
  if (failed == function->device_count)
    return tenon_fail(context, TENON_TRANSFER_FAILED,
                      "cannot start a thread for each of the program's %d devices", failed);
  if (failed >= 0 && get_state(job, failed)->status == TENON_CANCELLED)
    return tenon_fail(context, TENON_CANCELLED, "the call was cancelled");
  if (failed >= 0)
    return tenon_fail(context, get_state(job, failed)->status, "%s (on device %d)",
                      get_state(job, failed)->context.error, failed);
  void *results[function->result_count + 1];
  place_results(job, 0, results);
  for (int32_t i = 0; i < function->result_count; ++i)
    if (results[i] != job->results[i] && result_bytes[i])
      memcpy(job->results[i], results[i], result_bytes[i]);
  void **replicas = context->reserved[TENON_REPLICAS_SLOT];
  for (int32_t device = 1; replicas && device < function->device_count; ++device)
    place_results(job, device, replicas + (ptrdiff_t)device * function->result_count);
  return TENON_OK;
}

static tenon_status call_as_rank(job job, tenon_context *context) {
  const tenon_function *function = &job.program->function;
  int64_t argument_bytes[function->argument_count + 1], result_bytes[function->result_count + 1];
  job.result_bytes = result_bytes;
  size_t bytes;
  tenon_status status =
      tenon_measure(job.program, context, job.shapes, argument_bytes, result_bytes, &bytes);
  if (!status && !(status = tenon_check_workspace(context, bytes)) &&
      !(status =
            tenon_check_same_call(job.program, context, job.shapes, job.arguments, argument_bytes)))
    status = run_device(&job, context, (tenon_device){context->transport}, job.results);
  // The others know nothing of a call that had a bad context, so the caller may mend it.
  if (status && status != TENON_BAD_CONTEXT)
    context->transport->abandon(context->transport->self, context->error);
  return status;
}

tenon_status tenon_call_devices(const tenon_function *self, tenon_context *context,
                                const int64_t *const *shapes, const void *const *arguments,
                                void *const *results) {
  job job = {(const tenon_program *)self, shapes, arguments, results,
             .turn = PTHREAD_MUTEX_INITIALIZER};
  return context->transport ? call_as_rank(job, context) : call_as_threads(&job, context);
}
