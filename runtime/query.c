// The entry point of a library.
#include "cpu.h"
#include "program.h"

#include <stdatomic.h>
#include <stdbool.h>

static const struct {
  uint32_t name_bytes, content_bytes, type;
  char name[8];
  uint32_t abi_version;
} note __attribute__((used, section(".note.tenon"), aligned(4))) = {
    sizeof TENON_NOTE_NAME, sizeof(uint32_t), TENON_NOTE_TYPE, TENON_NOTE_NAME, TENON_ABI_VERSION};

static const tenon_library *query(uint32_t abi_version, const char **error) {
  static atomic_bool is_supported;
  const char *complaint = NULL;
  if (abi_version < TENON_ABI_VERSION)
    complaint = "the library needs a later version of Tenon's ABI than its caller has";
  else if (!is_supported &&
           !(complaint = tenon_find_missing_feature(tenon_compiled_image.features)))
    is_supported = true;
  if (!complaint && tenon_compiled_image.load)
    complaint = tenon_compiled_image.load();
  if (error)
    *error = complaint;
  return complaint ? NULL : &tenon_compiled_image.library;
}

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const tenon_library *tenon_query(uint32_t abi_version, const char **error) {
  return query(abi_version, error);
}

// Saving renames this to a symbol that no other library has; see compiler/Codegen/Link/Exports.h.
EXPORTED __attribute__((weak)) __typeof__(tenon_query) *const
    tenon_exact __asm__(TENON_EXACT_PLACEHOLDER) = query;
