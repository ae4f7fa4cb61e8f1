// In a file of its own, so that a library without parallel loops links no pool.
#include "cpu.h"
#include "pool.h"
#include "program.h"

typedef struct loop {
  tenon_task task;
  void *closure;
} loop;

// The threads of a caller's executor have floating-point modes of their own.
static void run_in_default_mode(void *closure, int64_t index, int32_t worker) {
  const loop *loop = closure;
  uint32_t mode = enter_default_float_mode();
  loop->task(loop->closure, index, worker);
  leave_default_float_mode(mode);
}

void tenon_parallel(const tenon_frame *frame, int64_t count, tenon_task task, void *closure) {
  int32_t threads = count <= 1 ? 1 : tenon_usable_threads(frame->context, frame->threads);
  if (threads == 1) {
    for (int64_t index = 0; index < count; ++index)
      task(closure, index, 0);
    return;
  }
  const tenon_executor *executor = frame->context->executor;
  if (!executor)
    executor = &tenon_pool;
  executor->run(executor->self, threads, count, run_in_default_mode, &(loop){task, closure});
}
