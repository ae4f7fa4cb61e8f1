// The native kernels that compiler/Phases/Partition/Transfers.cpp builds every collective from.
// They only move bytes: whatever is computed from those is generated code.
#include "device.h"

#include "runtime/native/host.h"

#include <string.h>

typedef struct transfer {
  tenon_frame *frame;
  const tenon_transport *transport;
  char *operand, *result;
  // The attributes, in the order of their names. `bytes` is the size of one message.
  size_t bytes;
  int32_t channel;
  const int32_t *devices;
  size_t device_count;
} transfer;

static char *get_buffer(void **buffers, int64_t count) {
  return count ? ((XLA_FFI_Buffer *)buffers[0])->data : NULL;
}

static int64_t get_integer(XLA_FFI_CallFrame *call, int position) {
  return *(int64_t *)((XLA_FFI_Scalar *)call->attrs.attrs[position])->value;
}

static transfer read_call(XLA_FFI_CallFrame *call) {
  const XLA_FFI_Array *devices = call->attrs.attrs[2];
  return (transfer){tenon_get_run(call->ctx)->frame,
                    tenon_get_run(call->ctx)->frame->device->transport,
                    get_buffer(call->args.args, call->args.size),
                    get_buffer(call->rets.rets, call->rets.size),
                    get_integer(call, 0),
                    get_integer(call, 1),
                    devices->data,
                    devices->size};
}

static XLA_FFI_Error *conclude(const transfer *t, const char *complaint) {
  if (!complaint)
    return NULL;
  t->frame->status = TENON_TRANSFER_FAILED;
  return tenon_make_error(XLA_FFI_Error_Code_ABORTED, "%s", complaint);
}

static XLA_FFI_Error *exchange(const transfer *t, const tenon_message *sends, int32_t send_count,
                               const tenon_message *receives, int32_t receive_count) {
  for (int32_t i = 0; i < send_count; ++i)
    ++t->frame->device->sent[sends[i].peer];
  for (int32_t i = 0; i < receive_count; ++i)
    ++t->frame->device->received[receives[i].peer];
  return conclude(t, t->transport->exchange(t->transport->self, sends, send_count, receives,
                                            receive_count, t->frame->cancel));
}

XLA_FFI_Error *tenon_device_id(XLA_FFI_CallFrame *call) {
  *(int32_t *)get_buffer(call->rets.rets, 1) =
      tenon_get_run(call->ctx)->frame->device->transport->rank;
  return NULL;
}

// `devices` holds groups of one size, which is the result's first extent. Piece i of the result
// comes from member i of this device's group. It is all zeros on a device that is in none.
static XLA_FFI_Error *share(XLA_FFI_CallFrame *call, bool scatters) {
  transfer t = read_call(call);
  int32_t size = ((XLA_FFI_Buffer *)call->rets.rets[0])->dims[0];
  size_t position = 0;
  while (position < t.device_count && t.devices[position] != t.transport->rank)
    ++position;
  if (position == t.device_count) {
    memset(t.result, 0, size * t.bytes);
    return NULL;
  }
  int32_t own = position % size;
  const int32_t *group = t.devices + position - own;
  size_t stride = scatters ? t.bytes : 0;
  // Each starts with its neighbour, so that not all turn to one device at once.
  tenon_message sends[size], receives[size];
  for (int32_t i = 1; i < size; ++i) {
    int32_t to = (own + i) % size, from = (own + size - i) % size;
    sends[i - 1] = (tenon_message){group[to], t.channel, t.operand + to * stride, t.bytes};
    receives[i - 1] = (tenon_message){group[from], t.channel, t.result + from * t.bytes, t.bytes};
  }
  memcpy(t.result + own * t.bytes, t.operand + own * stride, t.bytes);
  return exchange(&t, sends, size - 1, receives, size - 1);
}

// Each member gives its whole operand to all.
XLA_FFI_Error *tenon_gather(XLA_FFI_CallFrame *call) { return share(call, false); }

// Each member gives piece i of its operand to member i.
XLA_FFI_Error *tenon_scatter(XLA_FFI_CallFrame *call) { return share(call, true); }

// Device i gets the operand of `devices[i]`, or zeros if that is -1.
XLA_FFI_Error *tenon_route(XLA_FFI_CallFrame *call) {
  transfer t = read_call(call);
  int32_t rank = t.transport->rank, source = t.devices[rank], send_count = 0;
  tenon_message sends[t.device_count];
  for (int32_t target = 0; target < (int32_t)t.device_count; ++target)
    if (t.devices[target] == rank && target != rank)
      sends[send_count++] = (tenon_message){target, t.channel, t.operand, t.bytes};
  if (source < 0)
    memset(t.result, 0, t.bytes);
  else if (source == rank)
    memcpy(t.result, t.operand, t.bytes);
  return exchange(&t, sends, send_count, &(tenon_message){source, t.channel, t.result, t.bytes},
                  source >= 0 && source != rank);
}

// Device i sends its operand to `devices[i]`, unless that is -1, and does not wait.
XLA_FFI_Error *tenon_send(XLA_FFI_CallFrame *call) {
  transfer t = read_call(call);
  tenon_message message = {t.devices[t.transport->rank], t.channel, t.operand, t.bytes};
  if (message.peer < 0)
    return NULL;
  ++t.frame->device->sent[message.peer];
  return conclude(&t, t.transport->post(t.transport->self, &message));
}

// Device i gets what `devices[i]` has sent, or zeros if that is -1.
XLA_FFI_Error *tenon_receive(XLA_FFI_CallFrame *call) {
  transfer t = read_call(call);
  tenon_message message = {t.devices[t.transport->rank], t.channel, t.result, t.bytes};
  if (message.peer < 0) {
    memset(t.result, 0, t.bytes);
    return NULL;
  }
  return exchange(&t, NULL, 0, &message, 1);
}
