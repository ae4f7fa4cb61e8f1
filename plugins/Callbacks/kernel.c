#include <xla/ffi/api/c_api.h>

XLA_FFI_Error *tenon_absent_callback(XLA_FFI_CallFrame *frame) {
  XLA_FFI_Error_Create_Args error = {
      XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL,
      "the program took a branch that calls Python, as Equinox and Diffrax do to raise an error, "
      "and the callable is not part of it; run the function under tenon.jit",
      XLA_FFI_Error_Code_FAILED_PRECONDITION};
  return frame->api->XLA_FFI_Error_Create(&error);
}
