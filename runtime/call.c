// Checks a call's shapes, lays out its workspace and enters the generated code.
#include "cpu.h"
#include "pool.h"
#include "program.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

tenon_status tenon_fail(tenon_context *context, tenon_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(context->error, sizeof context->error, format, values);
  va_end(values);
  return status;
}

bool tenon_evaluate(const tenon_program *program, const int64_t *symbols, int64_t position,
                    int64_t *value) {
  const tenon_node *node = &program->nodes[position];
  if (node->kind == TENON_NODE_CONSTANT || node->kind == TENON_NODE_SYMBOL) {
    *value = node->kind == TENON_NODE_CONSTANT ? node->left : symbols[node->left];
    return true;
  }
  int64_t left, right;
  if (!tenon_evaluate(program, symbols, node->left, &left) ||
      !tenon_evaluate(program, symbols, node->right, &right))
    return false;
  if (node->kind == TENON_NODE_ADD)
    return !__builtin_add_overflow(left, right, value);
  if (node->kind == TENON_NODE_MUL)
    return !__builtin_mul_overflow(left, right, value);
  if (node->kind == TENON_NODE_MAX) {
    *value = left > right ? left : right;
    return true;
  }
  if (right <= 0)
    return false;
  int64_t rest = left % right;
  if (node->kind == TENON_NODE_MOD)
    *value = rest < 0 ? rest + right : rest;
  else
    *value = left / right + (node->kind == TENON_NODE_CEIL_DIV ? rest > 0 : -(rest < 0));
  return true;
}

static tenon_status bind_symbols(const tenon_program *program, const int64_t *const *shapes,
                                 tenon_frame *frame) {
  const int64_t *next_node = program->argument_nodes;
  uint64_t bound = 0;
  int32_t binders[TENON_MAX_SYMBOLS];
  for (int32_t i = 0; i < program->function.argument_count; ++i) {
    const tenon_type *type = &program->function.arguments[i];
    const int64_t *shape = shapes ? shapes[i] : NULL;
    for (int32_t d = 0; d < type->rank; ++d) {
      if (type->extents[d] != TENON_DYNAMIC) {
        if (shape && shape[d] != type->extents[d])
          return tenon_fail(frame->context, TENON_BAD_SHAPE,
                            "argument %d has size %" PRId64 " in dimension %d, expected %" PRId64,
                            i, shape[d], d, type->extents[d]);
        continue;
      }
      if (!shape || shape[d] < 0)
        return tenon_fail(frame->context, TENON_BAD_SHAPE,
                          "argument %d needs a size of at least 0 in dimension %d", i, d);
      int64_t symbol = program->nodes[*next_node++].left;
      if (!(bound >> symbol & 1)) {
        bound |= UINT64_C(1) << symbol;
        binders[symbol] = i;
        frame->symbols[symbol] = shape[d];
      } else if (shape[d] != frame->symbols[symbol]) {
        return tenon_fail(frame->context, TENON_BAD_SHAPE,
                          "argument %d has size %" PRId64 " in dimension %d, expected %" PRId64
                          ": both it and a dimension of argument %d are %s",
                          i, shape[d], d, frame->symbols[symbol], binders[symbol],
                          type->formulas[d]);
      }
    }
  }
  return TENON_OK;
}

static tenon_status check_requirements(const tenon_program *program, const tenon_frame *frame) {
  for (int64_t i = 0; i < program->requirement_count; ++i) {
    const tenon_requirement *requirement = &program->requirements[i];
    int64_t value;
    if (!tenon_evaluate(program, frame->symbols, requirement->node, &value))
      return tenon_fail(frame->context, TENON_BAD_SHAPE,
                        "for these arguments the size %s overflows or divides by zero",
                        requirement->formula);
    if (value < 0)
      return tenon_fail(frame->context, TENON_BAD_SHAPE,
                        "the arguments are too small: the size %s would be %" PRId64,
                        requirement->formula, value);
  }
  return TENON_OK;
}

typedef struct layout {
  int64_t shared_scratch, task_scratch, end;
} layout;

// Fills in all of the frame but its addresses.
static tenon_status plan_call(const tenon_program *program, tenon_context *context,
                              const int64_t *const *shapes, tenon_frame *frame, layout *offsets) {
  if (context->threads < 0)
    return tenon_fail(context, TENON_BAD_CONTEXT, "threads is %d, expected 0 or more",
                      context->threads);
  const tenon_transport *transport = context->transport;
  if (transport && transport->rank_count != program->function.device_count)
    return tenon_fail(context, TENON_BAD_CONTEXT,
                      "the program is for %" PRId64
                      " device%s, and needs a rank for each, but the job has %d",
                      program->function.device_count,
                      program->function.device_count == 1 ? "" : "s", transport->rank_count);
  if (transport && (transport->rank < 0 || transport->rank >= transport->rank_count))
    return tenon_fail(context, TENON_BAD_CONTEXT, "the transport's rank is %d, expected 0 to %d",
                      transport->rank, transport->rank_count - 1);
  const tenon_library *library = &tenon_compiled_image.library;
  if (library->load_weights && library->load_weights(context, NULL))
    return TENON_UNUSABLE;
  frame->context = context;
  frame->threads = context->threads ? context->threads : tenon_most_threads();
  if (frame->threads > TENON_MAX_THREADS)
    frame->threads = TENON_MAX_THREADS;

  tenon_status status = bind_symbols(program, shapes, frame);
  if (status || (status = check_requirements(program, frame)))
    return status;
  int64_t shared_bytes, all_tasks_bytes;
  if (!tenon_evaluate(program, frame->symbols, program->arena_node, &offsets->shared_scratch) ||
      !tenon_evaluate(program, frame->symbols, program->shared_scratch_node, &shared_bytes) ||
      !tenon_evaluate(program, frame->symbols, program->task_scratch_node,
                      &frame->task_scratch_bytes) ||
      __builtin_add_overflow(offsets->shared_scratch, shared_bytes, &offsets->task_scratch) ||
      __builtin_mul_overflow(frame->task_scratch_bytes, frame->threads, &all_tasks_bytes) ||
      __builtin_add_overflow(offsets->task_scratch, all_tasks_bytes, &offsets->end))
    return tenon_fail(context, TENON_BAD_SHAPE,
                      "for these arguments the workspace's size overflows");
  return TENON_OK;
}

tenon_status tenon_prepare(const tenon_function *self, tenon_context *context,
                           const int64_t *const *shapes, int64_t *const *result_shapes,
                           size_t *workspace_bytes) {
  const tenon_program *program = (const tenon_program *)self;
  tenon_frame frame;
  layout offsets;
  tenon_status status = plan_call(program, context, shapes, &frame, &offsets);
  if (status)
    return status;
  *workspace_bytes = offsets.end;
  const int64_t *next_node = program->result_nodes;
  for (int32_t i = 0; result_shapes && i < self->result_count; ++i) {
    for (int32_t d = 0; d < self->results[i].rank; ++d) {
      result_shapes[i][d] = self->results[i].extents[d];
      // This cannot fail, for each such extent is among the requirements.
      if (result_shapes[i][d] == TENON_DYNAMIC)
        tenon_evaluate(program, frame.symbols, *next_node++, &result_shapes[i][d]);
    }
  }
  return TENON_OK;
}

tenon_status tenon_measure(const tenon_program *program, tenon_context *context,
                           const int64_t *const *shapes, int64_t *argument_bytes,
                           int64_t *result_bytes, size_t *workspace_bytes) {
  tenon_frame frame;
  layout offsets;
  tenon_status status = plan_call(program, context, shapes, &frame, &offsets);
  if (status)
    return status;
  *workspace_bytes = offsets.end;
  for (int32_t i = 0; argument_bytes && i < program->function.argument_count; ++i)
    tenon_evaluate(program, frame.symbols, program->argument_bytes_nodes[i], &argument_bytes[i]);
  for (int32_t i = 0; i < program->function.result_count; ++i)
    tenon_evaluate(program, frame.symbols, program->result_bytes_nodes[i], &result_bytes[i]);
  return TENON_OK;
}

tenon_status tenon_check_workspace(tenon_context *context, size_t needed) {
  size_t bytes = context->workspace ? context->workspace_bytes : 0;
  if (bytes < needed)
    return tenon_fail(context, TENON_BAD_CONTEXT, "the workspace has %zu bytes, expected %zu",
                      bytes, needed);
  if (needed && (uintptr_t)context->workspace % TENON_WORKSPACE_ALIGNMENT)
    return tenon_fail(context, TENON_BAD_CONTEXT, "the workspace must be aligned to %d bytes",
                      TENON_WORKSPACE_ALIGNMENT);
  return TENON_OK;
}

tenon_status tenon_check_buffers(const tenon_program *program, tenon_context *context,
                                 const int64_t *const *shapes, const void *const *arguments,
                                 void *const *results, size_t workspace_bytes) {
  tenon_frame frame;
  frame.context = context;
  bind_symbols(program, shapes, &frame);
  return tenon_check_overlaps(program,
                              &(tenon_buffers){&frame, arguments, results, workspace_bytes});
}

tenon_status tenon_run(const tenon_program *program, tenon_context *context,
                       const int64_t *const *shapes, const void *const *arguments,
                       void *const *results, struct tenon_device *device) {
  static const int32_t never = 0;
  tenon_frame frame;
  layout offsets;
  tenon_status status = plan_call(program, context, shapes, &frame, &offsets);
  if (status || (status = tenon_check_workspace(context, offsets.end)) ||
      (status = tenon_check_overlaps(program,
                                     &(tenon_buffers){&frame, arguments, results, offsets.end})))
    return status;
  uintptr_t workspace = (uintptr_t)context->workspace;
  frame.arena = (char *)workspace;
  frame.shared_scratch = (char *)(workspace + offsets.shared_scratch);
  frame.task_scratch = (char *)(workspace + offsets.task_scratch);
  frame.status = TENON_OK;
  frame.run_id = 0;
  frame.first_site = program->first_site;
  frame.device = device;
  frame.cancel = context->cancel ? context->cancel : &never;

  uint32_t callers_mode = enter_default_float_mode();
  status = program->entry(arguments, results, &frame);
  leave_default_float_mode(callers_mode);
  // A cancelled loop just ends early, so whatever came after it is meaningless.
  if (__atomic_load_n(frame.cancel, __ATOMIC_RELAXED))
    return tenon_fail(context, TENON_CANCELLED, "the call was cancelled");
  return status;
}

tenon_status tenon_call(const tenon_function *self, tenon_context *context,
                        const int64_t *const *shapes, const void *const *arguments,
                        void *const *results) {
  return tenon_run((const tenon_program *)self, context, shapes, arguments, results, NULL);
}

// Returns the length of the "{i}" that `text` starts with, or 0 if there is none with i < count.
static size_t match_placeholder(const char *text, int64_t count, int64_t *index) {
  if (*text != '{')
    return 0;
  size_t length = 1;
  for (*index = 0; text[length] >= '0' && text[length] <= '9' && *index < count; ++length)
    *index = *index * 10 + (text[length] - '0');
  return length > 1 && text[length] == '}' && *index < count ? length + 1 : 0;
}

tenon_status tenon_fail_check(const tenon_frame *frame, const char *message, const int64_t *values,
                              int64_t count) {
  char *error = frame->context->error;
  const size_t room = sizeof frame->context->error - 1;
  size_t used = 0;
  while (*message && used < room) {
    int64_t index;
    size_t length = match_placeholder(message, count, &index);
    if (length)
      used += snprintf(error + used, room + 1 - used, "%" PRId64, values[index]);
    else
      error[used++] = *message;
    message += length ? length : 1;
  }
  error[used < room ? used : room] = '\0';
  return TENON_CHECK_FAILED;
}
