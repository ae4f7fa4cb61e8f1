// The library that holds the process's one registry.
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

// A handler or a type. The list only grows, so it needs no lock.
typedef struct entry {
  struct entry *next;
  tenon_stages handlers;
  int64_t type_id;
  XLA_FFI_TypeInfo type;
  char name[];
} entry;

static entry *_Atomic entries;

static XLA_FFI_Error *add(entry contents, XLA_FFI_ByteSpan name) {
  entry *added = calloc(1, sizeof *added + name.len + 1);
  if (!added)
    return tenon_make_error(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "out of memory");
  *added = contents;
  memcpy(added->name, name.ptr, name.len);
  while (!atomic_compare_exchange_weak(&entries, &added->next, added))
    continue;
  return NULL;
}

static bool spells(XLA_FFI_ByteSpan text, const char *word) {
  return text.len == strlen(word) && strncasecmp(text.ptr, word, text.len) == 0;
}

static XLA_FFI_Error *add_handler(XLA_FFI_Handler_Register_Args *args) {
  if (!spells(args->platform, "host") && !spells(args->platform, "cpu"))
    return NULL;
  const XLA_FFI_Handler_Bundle *given = &args->bundle;
  tenon_stages stages = {given->instantiate, given->prepare, given->initialize, given->execute};
  return add((entry){.handlers = stages}, args->name);
}

// Version 0.1 passes no such pointer, and nothing in its arguments says so. Copying through the
// kernel survives whatever lies in that place, and the states of that version bring their deleters.
static XLA_FFI_TypeInfo copy_if_readable(const XLA_FFI_TypeInfo *type) {
  XLA_FFI_TypeInfo copy = {0};
  int ends[2];
  if (syscall(SYS_pipe2, ends, O_CLOEXEC))
    return copy;
  if (write(ends[1], type, sizeof copy) != sizeof copy ||
      read(ends[0], &copy, sizeof copy) != sizeof copy)
    copy.deleter = NULL;
  close(ends[0]);
  close(ends[1]);
  return copy;
}

static XLA_FFI_Error *add_type(XLA_FFI_Type_Register_Args *args) {
  // Far from the small numbers that XLA gives out, should it be in the process too.
  static _Atomic int64_t next_id = INT64_C(1) << 40;
  if (args->type_id->type_id == 0)
    args->type_id->type_id = next_id++;
  return add((entry){.type_id = args->type_id->type_id, .type = copy_if_readable(args->type_info)},
             args->name);
}

static bool is_in(void *library, XLA_FFI_Handler *handler) {
  Dl_info place;
  void *found, *expected;
  return dladdr1((void *)handler, &place, &found, RTLD_DL_LINKMAP) &&
         dlinfo(library, RTLD_DI_LINKMAP, &expected) == 0 && found == expected;
}

static const tenon_stages *find_handler(void *library, XLA_FFI_Handler *execute, const char *name) {
  for (const entry *e = entries; e; e = e->next)
    if (execute ? e->handlers.execute == execute
                : strcmp(e->name, name) == 0 && is_in(library, e->handlers.execute))
      return &e->handlers;
  return NULL;
}

static const XLA_FFI_TypeInfo *find_type(int64_t type_id) {
  for (const entry *e = entries; e; e = e->next)
    if (e->type_id == type_id)
      return &e->type;
  return NULL;
}

__attribute__((visibility("default")))
const tenon_registry tenon_process_registry = {add_handler, add_type, find_handler, find_type};

const tenon_registry *tenon_get_registry(bool is_global) { return &tenon_process_registry; }

__attribute__((visibility("default"))) const XLA_FFI_Api *XLA_FFI_GetApi(void) {
  return tenon_ffi_api;
}
