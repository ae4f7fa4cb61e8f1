// Native kernels that the compiler calls on a program's behalf; see
// compiler/Dialect/Tenon/KernelTable.h.
#include "host.h"

#include "runtime/devices/device.h"

// Gives a number for one draw, which differs between draws, calls, libraries and devices.
XLA_FFI_Error *tenon_count_draw(XLA_FFI_CallFrame *call) {
  static _Atomic uint64_t draws[TENON_MAX_DEVICES];
  // 2^64 over the golden ratio, whose multiples lie far apart.
  const uint64_t spacing = 0x9E3779B97F4A7C15;
  const tenon_frame *frame = tenon_get_run(call->ctx)->frame;
  int32_t number = frame->device ? frame->device->transport->rank : 0;
  *(uint64_t *)((XLA_FFI_Buffer *)call->rets.rets[0])->data =
      frame->run_id * spacing + draws[number]++ * TENON_MAX_DEVICES + number;
  return NULL;
}

// Fails the call unless its operand, a boolean, is true.
XLA_FFI_Error *tenon_require_shape(XLA_FFI_CallFrame *call) {
  if (*(const char *)((XLA_FFI_Buffer *)call->args.args[0])->data)
    return NULL;
  tenon_get_run(call->ctx)->frame->status = TENON_CHECK_FAILED;
  return tenon_make_error(XLA_FFI_Error_Code_INVALID_ARGUMENT,
                          "the values of its shape operands contradict its types");
}
