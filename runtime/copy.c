#include "program.h"

#include <string.h>

// A few microseconds of copying.
enum { TASK_BYTES = 1 << 17 };

typedef struct copy {
  char *target;
  const char *source;
  int64_t bytes, task_count;
} copy;

static void copy_part(void *closure, int64_t index, int32_t worker) {
  const copy *whole = closure;
  int64_t begin = index * TASK_BYTES;
  memcpy(whole->target + begin, whole->source + begin,
         index + 1 < whole->task_count ? TASK_BYTES : whole->bytes - begin);
}

void tenon_copy(const tenon_frame *frame, void *target, const void *source, int64_t bytes) {
  copy whole = {target, source, bytes, bytes < TASK_BYTES ? bytes > 0 : bytes / TASK_BYTES};
  tenon_parallel(frame, whole.task_count, copy_part, &whole);
}
