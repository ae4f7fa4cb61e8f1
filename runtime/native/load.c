// Finds and instantiates the kernels when the library is first queried.
#include "host.h"

#include "runtime/home.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAIL(...) tenon_make_error(XLA_FFI_Error_Code_FAILED_PRECONDITION, __VA_ARGS__)

tenon_instance *tenon_instances;

static tenon_binding *bindings;
static int64_t binding_count;

__attribute__((visibility("default"))) void tenon_bind_kernels(tenon_binding *given,
                                                               int64_t count) {
  bindings = given;
  binding_count = count;
}

static XLA_FFI_Error *bind_address(const tenon_kernel *kernel, tenon_instance *instance) {
  if (kernel->binding >= binding_count)
    return FAIL("'%s' is an address in the process that compiled the library", kernel->name);
  tenon_binding *binding = &bindings[kernel->binding];
  binding->is_used = true;
  instance->handlers = binding->handlers;
  instance->data = binding->data;
  return binding->handlers.execute ? NULL : FAIL("'%s' has no execute stage", kernel->name);
}

static XLA_FFI_Handler *find_stage(void *library, const char *symbol, const char *suffix) {
  char name[strlen(symbol) + strlen(suffix) + 1];
  snprintf(name, sizeof name, "%s%s", symbol, suffix);
  return (XLA_FFI_Handler *)dlsym(library, name);
}

// A saved library holds only the file's name. It lies beside the library, or the system finds it.
static XLA_FFI_Error *find_library(const char *path, void **library) {
  if (strrchr(path, '/'))
    return tenon_open_kernel_file(path, library);
  char beside[PATH_MAX + NAME_MAX];
  snprintf(beside, sizeof beside, "%s%s", tenon_get_home(), path);
  if (*tenon_get_home() && !access(beside, F_OK))
    return tenon_open_kernel_file(beside, library);
  XLA_FFI_Error *cause = tenon_open_kernel_file(path, library);
  if (!cause)
    return NULL;
  XLA_FFI_Error *error = FAIL("%s; put %s in LD_LIBRARY_PATH%s%s", cause->message, path,
                              *tenon_get_home() ? " or in " : "", tenon_get_home());
  tenon_free_error(cause);
  return error;
}

static XLA_FFI_Error *find_in_file(const tenon_kernel *kernel, tenon_stages *handlers) {
  void *library;
  XLA_FFI_Error *error = find_library(kernel->path, &library);
  if (error)
    return error;
  *handlers = (tenon_stages){find_stage(library, kernel->name, "_instantiate"),
                             find_stage(library, kernel->name, "_prepare"),
                             find_stage(library, kernel->name, "_initialize"),
                             find_stage(library, kernel->name, "")};
  const tenon_registry *registry =
      dlsym(RTLD_DEFAULT, "tenon_process_registry") ? tenon_get_registry(false) : NULL;
  const tenon_stages *registered =
      registry ? registry->find_handler(library, handlers->execute, kernel->name) : NULL;
  if (registered)
    *handlers = *registered;
  if (!handlers->execute)
    return FAIL("%s has no symbol '%s'; define it with XLA_FFI_DEFINE_HANDLER_SYMBOL", kernel->path,
                kernel->name);
  return NULL;
}

static XLA_FFI_Error *instantiate(const tenon_site *site, tenon_instance *instance) {
  const tenon_kernel *kernel = &site->kernel;
  tenon_stages *handlers = &instance->handlers;
  if (kernel->kind == TENON_KERNEL_LINKED) {
    handlers->execute = kernel->linked;
    return NULL;
  }
  XLA_FFI_Error *error = kernel->kind == TENON_KERNEL_FILE ? find_in_file(kernel, handlers)
                                                           : bind_address(kernel, instance);
  XLA_FFI_Handler *stages[] = {handlers->execute, handlers->instantiate, handlers->prepare,
                               handlers->initialize};
  for (size_t i = 0; i < sizeof stages / sizeof *stages && !error; ++i)
    if (stages[i])
      error = tenon_check_version(kernel->name, stages[i]);
  if (error)
    return error;
  tenon_kernel_run context = {.instance = instance, .threads = 1};
  const XLA_FFI_ExecutionStage stage = XLA_FFI_ExecutionStage_INSTANTIATE;
  error = tenon_run_stages(site, &context, stage, stage, NULL, site->extents);
  // Before jaxlib 0.9, and so within version 0.2, XLA's header refuses buffers that the stage does
  // not bind. XLA showed it none.
  if (!error || !strstr(error->message, ": expected 0 but got "))
    return error;
  tenon_free_error(error);
  tenon_site bare = *site;
  bare.argument_count = bare.result_count = 0;
  return tenon_run_stages(&bare, &context, stage, stage, NULL, site->extents);
}

static const char *complaint;

static void load(void) {
  static char message[sizeof((tenon_context *)0)->error];
  if (!(tenon_instances = calloc(tenon_compiled_site_count, sizeof *tenon_instances)))
    complaint = "out of memory";
  for (int64_t i = 0; i < tenon_compiled_site_count && !complaint; ++i) {
    const tenon_site *site = &tenon_compiled_sites[i];
    XLA_FFI_Error *error = instantiate(site, &tenon_instances[i]);
    if (!error)
      continue;
    snprintf(message, sizeof message, "%s cannot load its kernel: %s%s", site->subject,
             error->message, site->origin);
    tenon_free_error(error);
    complaint = message;
  }
}

const char *tenon_load_kernels(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return complaint;
}

__attribute__((destructor)) static void unload(void) {
  for (int64_t i = 0; tenon_instances && i < tenon_compiled_site_count; ++i)
    tenon_clear_state(&tenon_instances[i].state);
  free(tenon_instances);
}
