#include "agreement.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static tenon_status fail_transfer(tenon_context *context, const char *moment,
                                  const char *complaint) {
  if (context->cancel && __atomic_load_n(context->cancel, __ATOMIC_RELAXED))
    return tenon_fail(context, TENON_CANCELLED, "the call was cancelled");
  return tenon_fail(context, TENON_TRANSFER_FAILED, "at the %s of the call, %s", moment, complaint);
}

static const char *exchange(tenon_context *context, const tenon_message *sends,
                            const tenon_message *receives, int32_t count) {
  static const int32_t never = 0;
  return context->transport->exchange(context->transport->self, sends, count, receives, count,
                                      context->cancel ? context->cancel : &never);
}

static int32_t get_previous(const tenon_transport *transport) {
  return (transport->rank + transport->rank_count - 1) % transport->rank_count;
}

// Gives `own` to the next device, and takes `other` from the previous one.
static tenon_status pass_on(tenon_context *context, int32_t channel, void *own, void *other,
                            size_t bytes) {
  const tenon_transport *transport = context->transport;
  tenon_message to = {(transport->rank + 1) % transport->rank_count, channel, own, bytes};
  tenon_message from = {get_previous(transport), channel, other, bytes};
  const char *complaint = exchange(context, &to, &from, 1);
  return complaint
             ? fail_transfer(context, channel == TENON_CHANNEL_START ? "start" : "end", complaint)
             : TENON_OK;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  return (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t hash_buffer(const char *data, size_t bytes) {
  tenon_checksum sum = {0}, rest = {0};
  size_t taken = tenon_add_to_checksum(&sum, data, bytes);
  if (taken < bytes)
    memcpy(&rest, data + taken, bytes - taken);
  tenon_add_to_checksum(&sum, (const char *)&rest, sizeof rest);
  uint64_t hash = 0;
  for (size_t i = 0; i < sizeof sum.lanes / sizeof *sum.lanes; ++i)
    hash = mix(hash ^ hash >> 32, sum.lanes[i]);
  return hash;
}

// Gives the position of the first buffer that the previous device has otherwise, or else `count`.
static tenon_status compare_buffers(tenon_context *context, int32_t channel,
                                    const void *const *buffers, const int64_t *bytes, int32_t count,
                                    int32_t *position) {
  uint64_t own[count + 1], other[count + 1];
  for (int32_t i = 0; i < count; ++i)
    own[i] = hash_buffer(buffers[i], bytes[i]);
  tenon_status status = pass_on(context, channel, own, other, count * sizeof *own);
  for (*position = 0; !status && *position < count && own[*position] == other[*position];)
    ++*position;
  return status;
}

static tenon_status check_same_code(const tenon_program *program, tenon_context *context,
                                    const int64_t *const *shapes) {
  const tenon_function *function = &program->function;
  struct {
    uint64_t call, features;
    char cpu[48];
  } own = {program->fingerprint, tenon_compiled_image.features}, other;
  snprintf(own.cpu, sizeof own.cpu, "%s", tenon_compiled_image.library.cpu);
  for (int32_t i = 0; shapes && i < function->argument_count; ++i)
    for (int32_t d = 0; shapes[i] && d < function->arguments[i].rank; ++d)
      if (function->arguments[i].extents[d] == TENON_DYNAMIC)
        own.call = mix(own.call, shapes[i][d]);
  tenon_status status = pass_on(context, TENON_CHANNEL_START, &own, &other, sizeof own);
  if (status)
    return status;
  int32_t previous = get_previous(context->transport), rank = context->transport->rank;
  if (other.features != own.features || strcmp(other.cpu, own.cpu) != 0)
    return tenon_fail(context, TENON_TRANSFER_FAILED,
                      "ranks %d and %d have code for different CPUs (%s and %s), so their "
                      "copies of a value could drift apart; compile for one that all have, as "
                      "with --cpu x86-64-v3",
                      previous, rank, other.cpu, own.cpu);
  if (other.call != own.call)
    return tenon_fail(context, TENON_TRANSFER_FAILED,
                      "ranks %d and %d are calling different programs, or with different shapes",
                      previous, rank);
  return TENON_OK;
}

tenon_status tenon_check_same_call(const tenon_program *program, tenon_context *context,
                                   const int64_t *const *shapes, const void *const *arguments,
                                   const int64_t *argument_bytes) {
  int32_t count = program->function.argument_count, position;
  tenon_status status = check_same_code(program, context, shapes);
  if (status ||
      (status = compare_buffers(context, TENON_CHANNEL_START, arguments, argument_bytes, count,
                                &position)) ||
      position == count)
    return status;
  return tenon_fail(context, TENON_TRANSFER_FAILED,
                    "ranks %d and %d pass different values as argument %d; every rank must pass "
                    "the same global arrays, and the program cuts out its shard",
                    get_previous(context->transport), context->transport->rank, position);
}

tenon_status tenon_check_same_results(const tenon_program *program, tenon_context *context,
                                      void *const *results, const int64_t *result_bytes) {
  int32_t count = program->function.result_count, position;
  tenon_status status = compare_buffers(context, TENON_CHANNEL_END, (const void *const *)results,
                                        result_bytes, count, &position);
  if (status || position == count)
    return status;
  return tenon_fail(context, TENON_CHECK_FAILED,
                    "result %d differs between devices %d and %d, which should hold replicas of "
                    "it; if it varies along a mesh axis, as check_vma=False allows, name that axis "
                    "in out_specs or reduce over it",
                    position, get_previous(context->transport), context->transport->rank);
}

tenon_status tenon_meet_at_end(tenon_context *context, const tenon_device *device) {
  int32_t rank = device->transport->rank, count = device->transport->rank_count;
  tenon_message sends[count], receives[count];
  int64_t due[count];
  for (int32_t i = 0; i < count - 1; ++i) {
    int32_t peer = i + (i >= rank);
    sends[i] = (tenon_message){peer, TENON_CHANNEL_END, &device->sent[peer], sizeof *due};
    receives[i] = (tenon_message){peer, TENON_CHANNEL_END, &due[peer], sizeof *due};
  }
  due[rank] = device->sent[rank];
  const char *complaint = exchange(context, sends, receives, count - 1);
  if (complaint)
    return fail_transfer(context, "end", complaint);
  for (int32_t peer = 0; peer < count; ++peer)
    if (due[peer] != device->received[peer])
      return tenon_fail(context, TENON_TRANSFER_FAILED,
                        "the program ended with %" PRId64 " of the tensors that device %d sent "
                        "not received",
                        due[peer] - device->received[peer], peer);
  return TENON_OK;
}
