/* XLA FFI handlers on f32 for a rectifier: one that is right, and several that are not. */
#include <math.h>
#include <xla/ffi/api/c_api.h>

static int answer_query(XLA_FFI_CallFrame *frame) {
  XLA_FFI_Metadata_Extension *query = (XLA_FFI_Metadata_Extension *)frame->extension_start;
  if (query)
    query->metadata->api_version = frame->api->api_version;
  return query != NULL;
}

#define ELEMENTWISE(name, value)                                                                   \
  XLA_FFI_Error *name(XLA_FFI_CallFrame *frame) {                                                  \
    if (answer_query(frame))                                                                       \
      return NULL;                                                                                 \
    XLA_FFI_Buffer *in = frame->args.args[0], *out = frame->rets.rets[0];                          \
    int64_t count = 1;                                                                             \
    for (int64_t axis = 0; axis < in->rank; ++axis)                                                \
      count *= in->dims[axis];                                                                     \
    for (int64_t i = 0; i < count; ++i) {                                                          \
      float x = ((float *)in->data)[i];                                                            \
      ((float *)out->data)[i] = (value);                                                           \
    }                                                                                              \
    return NULL;                                                                                   \
  }

ELEMENTWISE(relu, x > 0 ? x : 0)
ELEMENTWISE(leaky, x > 0 ? x : x / 100)
ELEMENTWISE(capped, x > 100 ? 100 : x > 0 ? x : 0)
ELEMENTWISE(last_is_nan, i == count - 1 ? NAN : x > 0 ? x : 0)

XLA_FFI_Error *idle(XLA_FFI_CallFrame *frame) {
  answer_query(frame);
  return NULL;
}

XLA_FFI_Error *broken(XLA_FFI_CallFrame *frame) {
  XLA_FFI_Error_Create_Args error = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, "out of order",
                                     XLA_FFI_Error_Code_INTERNAL};
  return answer_query(frame) ? NULL : frame->api->XLA_FFI_Error_Create(&error);
}
