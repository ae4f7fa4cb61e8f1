// Builds a call frame on the stack and runs a kernel's stages.
#include "host.h"
#include "process.h"

#include "runtime/devices/device.h"
#include "runtime/pool.h"

static XLA_FFI_Error *run_stage(XLA_FFI_Handler *handler, XLA_FFI_CallFrame frame) {
  XLA_FFI_Error *error = handler(&frame);
  if (!error && frame.future)
    error = tenon_await(frame.future);
  tenon_finish_tasks(&tenon_get_run(frame.ctx)->tasks);
  return error;
}

XLA_FFI_Error *tenon_run_stages(const tenon_site *site, tenon_kernel_run *context,
                                XLA_FFI_ExecutionStage first, XLA_FFI_ExecutionStage last,
                                void *const *buffers, const int64_t *extents) {
  int32_t arguments = site->argument_count, count = arguments + site->result_count;
  XLA_FFI_Buffer descriptions[count + 1];
  void *pointers[count + 1];
  XLA_FFI_ArgType argument_kinds[count + 1];
  XLA_FFI_RetType result_kinds[count + 1];
  for (int32_t i = 0; i < count; ++i) {
    descriptions[i] = (XLA_FFI_Buffer){.struct_size = XLA_FFI_Buffer_STRUCT_SIZE,
                                       .dtype = site->types[i].dtype,
                                       .data = buffers ? buffers[i] : NULL,
                                       .rank = site->types[i].rank,
                                       .dims = (int64_t *)extents};
    extents += site->types[i].rank;
    pointers[i] = &descriptions[i];
    argument_kinds[i] = XLA_FFI_ArgType_BUFFER;
    result_kinds[i] = XLA_FFI_RetType_BUFFER;
  }
  XLA_FFI_CallFrame frame = {
      .struct_size = XLA_FFI_CallFrame_STRUCT_SIZE,
      .api = tenon_ffi_api,
      .ctx = (void *)context,
      .args = {XLA_FFI_Args_STRUCT_SIZE, NULL, arguments, argument_kinds, pointers},
      .rets = {XLA_FFI_Rets_STRUCT_SIZE, NULL, count - arguments, result_kinds,
               pointers + arguments},
      .attrs = *site->attributes};

  const tenon_stages *bundle = &context->instance->handlers;
  XLA_FFI_Handler *stages[] = {bundle->instantiate, bundle->prepare, bundle->initialize,
                               bundle->execute};
  XLA_FFI_Error *error = NULL;
  for (frame.stage = first; frame.stage <= last && !error; ++frame.stage)
    if (stages[frame.stage])
      error = run_stage(stages[frame.stage], frame);
  tenon_clear_state(&context->states[1]);
  tenon_clear_state(&context->states[0]);
  return error;
}

typedef struct invocation {
  tenon_frame *frame;
  int64_t index;
  void *const *buffers;
  const int64_t *extents;
} invocation;

static void invoke(void *closure) {
  const invocation *call = closure;
  tenon_frame *frame = call->frame;
  const tenon_site *site = &tenon_compiled_sites[call->index];
  tenon_kernel_run context = {.instance = &tenon_instances[call->index],
                              .run_id = frame->run_id,
                              .threads = tenon_usable_threads(frame->context, frame->threads),
                              .frame = frame,
                              .partition_count = site->partition_count};
  XLA_FFI_Error *error = tenon_run_stages(site, &context, XLA_FFI_ExecutionStage_PREPARE,
                                          XLA_FFI_ExecutionStage_EXECUTE, call->buffers,
                                          call->extents ? call->extents : site->extents);
  if (!error)
    return;
  // A transfer has set a status of its own.
  frame->status = tenon_fail(frame->context, frame->status ? frame->status : TENON_KERNEL_FAILED,
                             "%s failed: %s%s", site->subject, error->message, site->origin);
  tenon_free_error(error);
}

// The devices that are threads of one call share its number.
static int64_t take_run_id(const tenon_device *device) {
  const tenon_process *process = tenon_get_process();
  int64_t own = process ? process->take_run_id() : 0, first = 0;
  if (!device || !device->run_id)
    return own;
  __atomic_compare_exchange_n(device->run_id, &first, own, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return first ? first : own;
}

void tenon_call_kernel(tenon_frame *frame, int64_t index, void *const *buffers,
                       const int64_t *extents) {
  // The operands would be meaningless, and the kernel may have effects.
  if (frame->status != TENON_OK || __atomic_load_n(frame->cancel, __ATOMIC_RELAXED))
    return;
  if (!frame->run_id)
    frame->run_id = take_run_id(frame->device);
  invocation call = {frame, frame->first_site + index, buffers, extents};
  // A kernel with data, such as a callback, belongs to the host and may need its thread's state.
  const tenon_device *device = frame->device;
  if (device && device->run_on_caller && tenon_instances[call.index].data)
    device->run_on_caller(device->transport->self, invoke, &call);
  else
    invoke(&call);
}
