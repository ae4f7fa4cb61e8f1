// Opens a kernel's file, and decides whether its code may run.
#include "host.h"
#include "process.h"

#include <dlfcn.h>
#include <string.h>

#define FAIL(...) tenon_make_error(XLA_FFI_Error_Code_FAILED_PRECONDITION, __VA_ARGS__)

XLA_FFI_Error *tenon_open_kernel_file(const char *path, void **library) {
  if (!(*library = dlopen(path, RTLD_NOW | RTLD_LOCAL))) {
    // That symbol is offered to the whole process only once something needs it.
    const char *complaint = dlerror();
    if (!strstr(complaint, "XLA_FFI_GetApi"))
      return FAIL("%s", complaint);
    tenon_get_registry(true);
    if (!(*library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
      return FAIL("%s", dlerror());
  }
  // A second copy would not do: C++ binds its inline variables to those of the first.
  const tenon_process *process = tenon_get_process();
  if (process && process->has_changed(*library, path))
    return FAIL("%s has changed since this process loaded it; start a new process", path);
  return NULL;
}

XLA_FFI_Error *tenon_check_version(const char *name, XLA_FFI_Handler *handler) {
  XLA_FFI_Metadata metadata = {.struct_size = XLA_FFI_Metadata_STRUCT_SIZE};
  XLA_FFI_Metadata_Extension extension = {
      {XLA_FFI_Metadata_Extension_STRUCT_SIZE, XLA_FFI_Extension_Metadata, NULL}, &metadata};
  XLA_FFI_CallFrame frame = {.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE,
                             .extension_start = &extension.extension_base,
                             .api = tenon_ffi_api,
                             .stage = XLA_FFI_ExecutionStage_EXECUTE};
  XLA_FFI_Error *error = handler(&frame);
  XLA_FFI_Api_Version version = metadata.api_version;
  if (error || (version.major_version == 0 && version.minor_version >= TENON_FFI_OLDEST_MINOR &&
                version.minor_version <= TENON_FFI_NEWEST_MINOR))
    return error;
  return FAIL("'%s' uses version %d.%d of XLA's FFI, expected 0.%d to 0.%d; build it with jaxlib "
              "headers of such a version",
              name, version.major_version, version.minor_version, TENON_FFI_OLDEST_MINOR,
              TENON_FFI_NEWEST_MINOR);
}
