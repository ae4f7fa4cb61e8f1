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

static void describe_error(tenon_error_details_args *args) {
  args->message = args->error->message;
  if (args->struct_size > offsetof(tenon_error_details_args, code))
    args->code = args->error->code;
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

static XLA_FFI_Error *get_data(tenon_user_data_args *args) {
  if (args->type_id->type_id != TENON_DATA_TYPE_ID)
    return tenon_make_error(XLA_FFI_Error_Code_NOT_FOUND,
                            "the call has no user data of type %" PRId64, args->type_id->type_id);
  args->data = tenon_get_run(args->ctx)->instance->data;
  return NULL;
}

static tenon_state *find_state(tenon_kernel_run *context, XLA_FFI_ExecutionStage stage) {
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
  void *extension_start;
  tenon_kernel_run *ctx;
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
  return store_state(find_state(tenon_get_run(args->ctx), args->stage),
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
  return fetch_state(find_state(tenon_get_run(args->ctx), args->stage), args->type_id,
                     &args->state);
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
  tenon_schedule(tenon_get_run(args->ctx), args->task, args->data);
  return NULL;
}

static XLA_FFI_Error *count_threads(XLA_FFI_ThreadPool_NumThreads_Args *args) {
  *args->num_threads = tenon_get_run(args->ctx)->threads;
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
  args->run_id = tenon_get_run(args->ctx)->run_id;
  return NULL;
}

static XLA_FFI_Error *get_device(XLA_FFI_DeviceOrdinal_Get_Args *args) {
  const tenon_frame *frame = tenon_get_run(args->ctx)->frame;
  int32_t device = frame && frame->device ? frame->device->transport->rank : 0;
  const int32_t *ordinals = frame ? frame->context->reserved[TENON_ORDINALS_SLOT] : NULL;
  args->device_ordinal = ordinals ? ordinals[device] : device;
  return NULL;
}

// Extensions belong to XLA's backends, so a handler finds none.
static XLA_FFI_Error *find_extension(tenon_extension_args *args) {
  args->extension = NULL;
  return NULL;
}

static XLA_FFI_Error *get_options(tenon_options_args *args) {
  static const XLA_FFI_Attrs none = {.struct_size = XLA_FFI_Attrs_STRUCT_SIZE};
  args->attrs = &none;
  return NULL;
}

static XLA_FFI_Error *get_logical_device(tenon_logical_device_args *args) {
  const tenon_kernel_run *run = tenon_get_run(args->ctx);
  if (!run || !run->frame)
    return tenon_make_error(XLA_FFI_Error_Code_FAILED_PRECONDITION,
                            "a kernel has no device until it is called");
  // A program that is not spread over its devices runs once, on whole arrays.
  const tenon_transport *team = run->frame->device ? run->frame->device->transport : NULL;
  int32_t rank = team ? team->rank : 0, partitions = team ? run->partition_count : 1;
  args->replica_id = rank / partitions;
  args->partition_id = rank % partitions;
  args->replica_count = team ? team->rank_count / partitions : 1;
  args->partition_count = partitions;
  return NULL;
}

static XLA_FFI_Error *lack_function(void *args) {
  return tenon_make_error(XLA_FFI_Error_Code_UNIMPLEMENTED,
                          "it calls a function that came to XLA's FFI after version 0.%d, which "
                          "is the one that Tenon implements",
                          TENON_FFI_MINOR);
}

static const tenon_ffi_table table = {
    .struct_size = offsetof(tenon_ffi_table, spare),
    .api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, NULL, 0, TENON_FFI_MINOR},
    .create_error = create_error,
    .describe_error = describe_error,
    .destroy_error = destroy_error,
    .register_handler = register_handler,
    .get_stream = get_stream,
    .register_type = register_type,
    .get_data = get_data,
    .set_state = set_state,
    .get_state = get_state,
    .allocate = allocate,
    .deallocate = deallocate,
    .schedule = schedule,
    .count_threads = count_threads,
    .create_future = create_future,
    .set_available = set_available,
    .set_error = set_error,
    .get_run_id = get_run_id,
    .get_device = get_device,
    .find_extension = find_extension,
    .get_options = get_options,
    .get_logical_device = get_logical_device,
    .spare = {[0 ... TENON_FFI_SPARE_SLOTS - 1] = lack_function}};

_Static_assert(offsetof(tenon_ffi_table, get_device) ==
                   offsetof(XLA_FFI_Api, XLA_FFI_DeviceOrdinal_Get),
               "the table has the layout of XLA's");

#if XLA_FFI_API_MINOR == 6
_Static_assert(offsetof(tenon_ffi_table, spare) == sizeof(XLA_FFI_Api) &&
                   sizeof(tenon_error_details_args) == sizeof(XLA_FFI_Error_GetDetails_Args) &&
                   sizeof(tenon_extension_args) ==
                       sizeof(XLA_FFI_InvokeContext_FindExtension_Args) &&
                   sizeof(tenon_options_args) == sizeof(XLA_FFI_CustomOptions_Get_Args) &&
                   sizeof(tenon_logical_device_args) == sizeof(XLA_FFI_LogicalDeviceInfo_Get_Args),
               "ffi.h has the layouts of version 0.6");
#endif

const XLA_FFI_Api *const tenon_ffi_api = (const XLA_FFI_Api *)&table;
