// Kernels that write what their context tells them to one i32. They report the FFI version
// 0.MINOR, and use its structures, whichever header they are built with.
#include "xla/ffi/api/c_api.h"

#include <stdio.h>

#ifndef MINOR
#define MINOR XLA_FFI_API_MINOR
#endif
#ifndef VALUE
#define VALUE 7
#endif

static int answers_metadata(XLA_FFI_CallFrame *frame) {
  if (frame->extension_start)
    ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata->api_version =
        (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, 0, 0, MINOR};
  return frame->extension_start != 0;
}

static XLA_FFI_Error *give(XLA_FFI_CallFrame *frame, int32_t value) {
  *(int32_t *)((XLA_FFI_Buffer *)frame->rets.rets[0])->data = value;
  return 0;
}

XLA_FFI_Error *Value(XLA_FFI_CallFrame *frame) {
  return answers_metadata(frame) ? 0 : give(frame, VALUE);
}

XLA_FFI_Error *Ordinal(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  XLA_FFI_DeviceOrdinal_Get_Args args = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, 0, frame->ctx};
  frame->api->XLA_FFI_DeviceOrdinal_Get(&args);
  return give(frame, args.device_ordinal);
}

XLA_FFI_Error *RunId(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  XLA_FFI_RunId_Get_Args args = {XLA_FFI_RunId_Get_Args_STRUCT_SIZE, 0, frame->ctx};
  frame->api->XLA_FFI_RunId_Get(&args);
  return give(frame, args.run_id);
}

XLA_FFI_Error *Threads(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  int64_t threads;
  XLA_FFI_ThreadPool_NumThreads_Args args = {XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, 0,
                                             frame->ctx, &threads};
  frame->api->XLA_FFI_ThreadPool_NumThreads(&args);
  return give(frame, threads);
}

// The arguments of the functions that came after version 0.3, and one call of such a function.
typedef struct later_args {
  size_t struct_size;
  void *extension_start, *ctx;
  union {
    const XLA_FFI_Attrs *options;
    int32_t logical_device[4];
    struct {
      int64_t extension_type;
      const void *extension;
    };
  };
} later_args;

static XLA_FFI_Error *call_later(XLA_FFI_CallFrame *frame, int position, later_args *args) {
  typedef XLA_FFI_Error *function(later_args *);
  args->struct_size = sizeof *args;
  args->ctx = frame->ctx;
  return ((function *const *)&frame->api->XLA_FFI_DeviceOrdinal_Get)[position](args);
}

XLA_FFI_Error *HasExtension(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  later_args args = {.extension = frame};
  XLA_FFI_Error *error = call_later(frame, 1, &args);
  return error ? error : give(frame, args.extension != 0);
}

XLA_FFI_Error *OptionCount(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  later_args args = {0};
  XLA_FFI_Error *error = call_later(frame, 2, &args);
  return error ? error : give(frame, args.options->size);
}

// The replica, the partition and their counts, as four digits.
XLA_FFI_Error *LogicalDevice(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  later_args args = {0};
  XLA_FFI_Error *error = call_later(frame, 3, &args);
  const int32_t *n = args.logical_device;
  return error ? error : give(frame, 1000 * n[0] + 100 * n[1] + 10 * n[2] + n[3]);
}

// The last function that its version can have.
XLA_FFI_Error *FromTheFuture(XLA_FFI_CallFrame *frame) {
  return answers_metadata(frame) ? 0 : call_later(frame, 3 + 3 * (MINOR - 6), &(later_args){0});
}

#if MINOR < 3
typedef struct state_args {
  size_t struct_size;
  void *extension_start, *ctx;
  XLA_FFI_TypeId *type_id;
  int32_t *state;
  void (*deleter)(void *state);
} state_args;

static XLA_FFI_TypeId type_id;
static int32_t state = VALUE;

static void destroy(void *object) { printf("destroyed %d\n", *(int32_t *)object); }

XLA_FFI_Error *State_instantiate(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  XLA_FFI_Error_Create_Args refusal = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, 0,
                                       "Wrong number of arguments: expected 0 but got 1",
                                       XLA_FFI_Error_Code_INVALID_ARGUMENT};
  if (frame->args.size != 0)
    return frame->api->XLA_FFI_Error_Create(&refusal);
  // In version 0.1 the last field is whatever follows the structure.
  XLA_FFI_TypeInfo info = {XLA_FFI_TypeInfo_STRUCT_SIZE, 0, destroy};
  XLA_FFI_Type_Register_Args type = {XLA_FFI_Type_Register_Args_STRUCT_SIZE,
                                     0,
                                     {"state", 5},
                                     &type_id,
                                     MINOR == 1 ? (void *)8 : &info};
  frame->api->XLA_FFI_Type_Register(&type);
  state_args args = {MINOR == 1 ? sizeof args : offsetof(state_args, deleter),
                     0,
                     frame->ctx,
                     &type_id,
                     &state,
                     MINOR == 1 ? destroy : 0};
  return frame->api->XLA_FFI_State_Set((XLA_FFI_State_Set_Args *)&args);
}

XLA_FFI_Error *State(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(frame))
    return 0;
  state_args args = {offsetof(state_args, deleter), 0, frame->ctx, &type_id};
  XLA_FFI_Error *error = frame->api->XLA_FFI_State_Get((XLA_FFI_State_Get_Args *)&args);
  return error ? error : give(frame, *args.state);
}
#endif
