// In a file of its own, so that a library without parallel loops links no pool.
#include "pool.h"
#include "program.h"

void tenon_parallel(const tenon_frame *frame, int64_t count, tenon_task task, void *closure) {
  if (count <= 1 || frame->threads == 1) {
    for (int64_t index = 0; index < count; ++index)
      task(closure, index, 0);
    return;
  }
  const tenon_executor *executor = frame->context->executor;
  if (!executor)
    executor = &tenon_pool;
  executor->run(executor->self, frame->threads, count, task, closure);
}
