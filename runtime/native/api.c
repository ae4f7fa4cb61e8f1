// The table of functions that handlers call.
#include "host.h"

#include "runtime/devices/device.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

XLA_FFI_Error *tenon_make_error(XLA_FFI_Error_Code code, const char *format, ...) {
  static XLA_FFI_Error exhausted = {XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "out of memory"};
  enum { ROOM = sizeof((tenon_context *)0)->error };
  XLA_FFI_Error *error = malloc(sizeof *error + ROOM);
  if (!error)
    return &exhausted;
  char *message = (char *)(error + 1);
  va_list values;
  va_start(values, format);
  vsnprintf(message, ROOM, format, values);
  va_end(values);
  *error = (XLA_FFI_Error){code, message};
  return error;
}

void tenon_free_error(XLA_FFI_Error *error) {
  if (error && error->message == (char *)(error + 1))
    free(error);
}

static XLA_FFI_Error *create_error(XLA_FFI_Error_Create_Args *args) {
  return tenon_make_error(args->errc, "%s", args->message);
}

static void get_message(XLA_FFI_Error_GetMessage_Args *args) {
  args->message = args->error->message;
}

static void destroy_error(XLA_FFI_Error_Destroy_Args *args) { tenon_free_error(args->error); }

static XLA_FFI_Error *lack_registry(void) {
  return tenon_make_error(XLA_FFI_Error_Code_UNAVAILABLE, "cannot load the registry of handlers");
}

static XLA_FFI_Error *register_handler(XLA_FFI_Handler_Register_Args *args) {
  const tenon_registry *registry = tenon_get_registry(false);
  return registry ? registry->add_handler(args) : lack_registry();
}

static XLA_FFI_Error *register_type(XLA_FFI_Type_Register_Args *args) {
  const tenon_registry *registry = tenon_get_registry(false);
  return registry ? registry->add_type(args) : lack_registry();
}

static XLA_FFI_Error *get_stream(XLA_FFI_Stream_Get_Args *args) {
  return tenon_make_error(XLA_FFI_Error_Code_UNIMPLEMENTED, "a CPU has no stream");
}

static XLA_FFI_Error *get_data(XLA_FFI_ExecutionContext_Get_Args *args) {
  if (args->type_id->type_id != TENON_DATA_TYPE_ID)
    return tenon_make_error(XLA_FFI_Error_Code_NOT_FOUND,
                            "the call has no user data of type %" PRId64, args->type_id->type_id);
  args->data = args->ctx->instance->data;
  return NULL;
}

static tenon_state *find_state(XLA_FFI_ExecutionContext *context, XLA_FFI_ExecutionStage stage) {
  if (stage == XLA_FFI_ExecutionStage_INSTANTIATE)
    return &context->instance->state;
  if (stage == XLA_FFI_ExecutionStage_PREPARE || stage == XLA_FFI_ExecutionStage_INITIALIZE)
    return &context->states[stage - XLA_FFI_ExecutionStage_PREPARE];
  return NULL;
}

// The arguments for setting and getting state before version 0.3, when only the instantiate stage
// had any. Only version 0.1 passes a deleter, and only to set it.
typedef struct unstaged_args {
  size_t struct_size;
  XLA_FFI_Extension_Base *extension_start;
  XLA_FFI_ExecutionContext *ctx;
  XLA_FFI_TypeId *type_id;
  void *state;
  void (*deleter)(void *state);
} unstaged_args;

static XLA_FFI_Error *store_state(tenon_state *state, tenon_state value) {
  if (!state || state->object)
    return tenon_make_error(XLA_FFI_Error_Code_FAILED_PRECONDITION,
                            "each stage before execute may set its state once");
  *state = value;
  return NULL;
}

static tenon_state with_registered_deleter(const XLA_FFI_TypeId *id, void *object) {
  const tenon_registry *registry = tenon_get_registry(false);
  const XLA_FFI_TypeInfo *type = registry ? registry->find_type(id->type_id) : NULL;
  return (tenon_state){id->type_id, object, type ? type->deleter : NULL};
}

static XLA_FFI_Error *set_state(XLA_FFI_State_Set_Args *args) {
  const unstaged_args *old = (unstaged_args *)args;
  if (args->struct_size < XLA_FFI_State_Set_Args_STRUCT_SIZE)
    return store_state(&old->ctx->instance->state,
                       with_registered_deleter(old->type_id, old->state));
  // Version 0.1 has the size of 0.3, but an address in the place of the stage.
  if ((uint32_t)args->stage > XLA_FFI_ExecutionStage_EXECUTE)
    return store_state(&old->ctx->instance->state,
                       (tenon_state){old->type_id->type_id, old->state, old->deleter});
  return store_state(find_state(args->ctx, args->stage),
                     with_registered_deleter(args->type_id, args->state));
}

static XLA_FFI_Error *fetch_state(const tenon_state *state, const XLA_FFI_TypeId *id,
                                  void **object) {
  if (!state || !state->object || state->type_id != id->type_id)
    return tenon_make_error(XLA_FFI_Error_Code_NOT_FOUND,
                            "no earlier stage has set a state of this type");
  *object = state->object;
  return NULL;
}

static XLA_FFI_Error *get_state(XLA_FFI_State_Get_Args *args) {
  unstaged_args *old = (unstaged_args *)args;
  if (args->struct_size < XLA_FFI_State_Get_Args_STRUCT_SIZE)
    return fetch_state(&old->ctx->instance->state, old->type_id, &old->state);
  return fetch_state(find_state(args->ctx, args->stage), args->type_id, &args->state);
}

void tenon_clear_state(tenon_state *state) {
  if (state->object && state->deleter)
    state->deleter(state->object);
  state->object = NULL;
}

static XLA_FFI_Error *allocate(XLA_FFI_DeviceMemory_Allocate_Args *args) {
  size_t alignment = args->alignment;
  if (alignment < TENON_WORKSPACE_ALIGNMENT)
    alignment = TENON_WORKSPACE_ALIGNMENT;
  if (posix_memalign(&args->data, alignment, args->size ? args->size : 1))
    return tenon_make_error(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED,
                            "cannot allocate %zu bytes aligned to %zu", args->size, alignment);
  return NULL;
}

static XLA_FFI_Error *deallocate(XLA_FFI_DeviceMemory_Free_Args *args) {
  free(args->data);
  return NULL;
}

static XLA_FFI_Error *schedule(XLA_FFI_ThreadPool_Schedule_Args *args) {
  tenon_schedule(args->ctx, args->task, args->data);
  return NULL;
}

static XLA_FFI_Error *count_threads(XLA_FFI_ThreadPool_NumThreads_Args *args) {
  *args->num_threads = args->ctx->threads;
  return NULL;
}

struct XLA_FFI_Future {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  bool is_done;
  XLA_FFI_Error *error;
};

static XLA_FFI_Error *create_future(XLA_FFI_Future_Create_Args *args) {
  if (!(args->future = malloc(sizeof *args->future)))
    return tenon_make_error(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "out of memory");
  *args->future = (XLA_FFI_Future){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
  return NULL;
}

static XLA_FFI_Error *complete(XLA_FFI_Future *future, XLA_FFI_Error *error) {
  pthread_mutex_lock(&future->mutex);
  future->is_done = true;
  future->error = error;
  pthread_cond_broadcast(&future->changed);
  pthread_mutex_unlock(&future->mutex);
  return NULL;
}

static XLA_FFI_Error *set_available(XLA_FFI_Future_SetAvailable_Args *args) {
  return complete(args->future, NULL);
}

static XLA_FFI_Error *set_error(XLA_FFI_Future_SetError_Args *args) {
  return complete(args->future, args->error);
}

XLA_FFI_Error *tenon_await(XLA_FFI_Future *future) {
  pthread_mutex_lock(&future->mutex);
  while (!future->is_done)
    pthread_cond_wait(&future->changed, &future->mutex);
  pthread_mutex_unlock(&future->mutex);
  XLA_FFI_Error *error = future->error;
  free(future);
  return error;
}

static XLA_FFI_Error *get_run_id(XLA_FFI_RunId_Get_Args *args) {
  args->run_id = args->ctx->run_id;
  return NULL;
}

static XLA_FFI_Error *get_device(XLA_FFI_DeviceOrdinal_Get_Args *args) {
  const tenon_frame *frame = args->ctx->frame;
  int32_t device = frame && frame->device ? frame->device->transport->rank : 0;
  const int32_t *ordinals = frame ? frame->context->reserved[TENON_ORDINALS_SLOT] : NULL;
  args->device_ordinal = ordinals ? ordinals[device] : device;
  return NULL;
}

const XLA_FFI_Api tenon_ffi_api = {
    .struct_size = XLA_FFI_Api_STRUCT_SIZE,
    .api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR},
    .XLA_FFI_Error_Create = create_error,
    .XLA_FFI_Error_GetMessage = get_message,
    .XLA_FFI_Error_Destroy = destroy_error,
    .XLA_FFI_Handler_Register = register_handler,
    .XLA_FFI_Stream_Get = get_stream,
    .XLA_FFI_Type_Register = register_type,
    .XLA_FFI_ExecutionContext_Get = get_data,
    .XLA_FFI_State_Set = set_state,
    .XLA_FFI_State_Get = get_state,
    .XLA_FFI_DeviceMemory_Allocate = allocate,
    .XLA_FFI_DeviceMemory_Free = deallocate,
    .XLA_FFI_ThreadPool_Schedule = schedule,
    .XLA_FFI_ThreadPool_NumThreads = count_threads,
    .XLA_FFI_Future_Create = create_future,
    .XLA_FFI_Future_SetAvailable = set_available,
    .XLA_FFI_Future_SetError = set_error,
    .XLA_FFI_RunId_Get = get_run_id,
    .XLA_FFI_DeviceOrdinal_Get = get_device};
