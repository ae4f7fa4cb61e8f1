// The side file that holds a library's weights.
#pragma once

#include "tenon/runtime.h"

#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_WEIGHTS_MAGIC "\211Tenon\r\n"
#define TENON_WEIGHTS_VERSION 1

// A multiple of every system's page size. The weights start this far into the file, and their room
// in the library starts and ends at a multiple of it.
#define TENON_WEIGHTS_ALIGNMENT 65536

// The start of the file. Every version begins with `magic` and `version`.
typedef struct tenon_weights_header {
  char magic[8];
  uint64_t version;
  uint64_t bytes;
  // The BLAKE3 hash of the weights.
  uint8_t identity[32];
} tenon_weights_header;

#define TENON_WEIGHTS_CHANGED                                                                      \
  "is damaged: its weights are not those that were written; copy it or compile it again"

// What a library checks its weights by, since libc has no hash. Start from all zeros.
typedef struct tenon_checksum {
  uint64_t lanes[8];
} tenon_checksum;

// Takes as many whole blocks of the checksum's own size as there are, and returns their bytes. Each
// step can be undone, so a change within one block always shows.
static inline size_t tenon_add_to_checksum(tenon_checksum *sum, const char *data, size_t bytes) {
  tenon_checksum state = *sum, block;
  size_t taken = 0;
  for (; bytes - taken >= sizeof block; taken += sizeof block) {
    memcpy(&block, data + taken, sizeof block);
    for (size_t i = 0; i < sizeof block.lanes / sizeof *block.lanes; ++i) {
      uint64_t mixed = (state.lanes[i] ^ block.lanes[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
      state.lanes[i] = mixed ^ mixed >> 29;
    }
  }
  *sum = state;
  return taken;
}

tenon_status tenon_load_weights(tenon_context *context, const char *path);

#ifdef __cplusplus
}
#endif
