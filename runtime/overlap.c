// Refuses a call that would write over one of its own buffers. Whatever the call writes is sorted
// by address, and each other buffer is looked up in that list.
#include "program.h"

#include <stdbool.h>

// So much of the list is on the stack at a time.
enum { BATCH = 256 };

// A call's buffers are numbered: the results, the workspace, then the arguments.
typedef struct span {
  uintptr_t begin, end;
  int32_t number;
} span;

static inline span get_span(const tenon_program *program, const tenon_buffers *call,
                            int32_t number) {
  int32_t argument = number - program->function.result_count - 1;
  if (argument == -1) {
    uintptr_t begin = (uintptr_t)call->frame->context->workspace;
    return (span){begin, begin + call->workspace_bytes, number};
  }
  uintptr_t begin = (uintptr_t)(argument < 0 ? call->results[number] : call->arguments[argument]);
  int64_t node =
      argument < 0 ? program->result_bytes_nodes[number] : program->argument_bytes_nodes[argument];
  int64_t bytes = program->nodes[node].left;
  // This cannot fail, for each such size is among the requirements.
  if (program->nodes[node].kind != TENON_NODE_CONSTANT)
    tenon_evaluate(program, call->frame->symbols, node, &bytes);
  return (span){begin, begin + bytes, number};
}

static void sort(span *spans, int32_t count) {
  for (int32_t gap = count; gap > 1;) {
    gap = gap < 5 ? 1 : gap / 3 | 1;
    for (int32_t i = gap; i < count; ++i) {
      span moved = spans[i];
      int32_t at = i;
      for (; at >= gap && spans[at - gap].begin > moved.begin; at -= gap)
        spans[at] = spans[at - gap];
      spans[at] = moved;
    }
  }
}

// The last of some sorted spans that begins before `end`, or else the first.
static const span *find(const span *spans, int32_t count, uintptr_t end) {
  for (; count > 1; count -= count / 2)
    spans += spans[count / 2].begin < end ? count / 2 : 0;
  return spans;
}

__attribute__((cold)) static tenon_status
refuse(const tenon_function *function, tenon_context *context, int32_t one, int32_t other) {
  int32_t first = one < other ? one : other, last = one < other ? other : one;
  int32_t argument = last - function->result_count - 1;
  if (first == function->result_count || argument == -1)
    return tenon_fail(context, TENON_BAD_SHAPE,
                      "%s %d overlaps the workspace; give it memory of its own",
                      argument < 0 ? "result" : "argument", argument < 0 ? first : argument);
  return tenon_fail(
      context, TENON_BAD_SHAPE, "result %d overlaps %s %d; give it memory of its own%s", first,
      argument < 0 ? "result" : "argument", argument < 0 ? last : argument,
      argument < 0 ? "" : ", or the very address of an argument that is donated to it");
}

tenon_status tenon_check_overlaps(const tenon_program *program, const tenon_buffers *call) {
  const tenon_function *function = &program->function;
  int32_t written = function->result_count + 1, all = written + function->argument_count;
  for (int32_t next = 0; next < written;) {
    span spans[BATCH];
    int32_t count = 0;
    while (next < written && count < BATCH) {
      spans[count] = get_span(program, call, next++);
      count += spans[count].begin != spans[count].end;
    }
    sort(spans, count);
    for (int32_t i = 1; i < count; ++i)
      if (spans[i].begin < spans[i - 1].end)
        return refuse(function, call->frame->context, spans[i - 1].number, spans[i].number);
    for (int32_t number = next; count && number < all; ++number) {
      span other = get_span(program, call, number);
      const span *near = find(spans, count, other.end);
      if (near->begin >= other.end || other.begin >= near->end || other.begin == other.end)
        continue;
      bool is_donation = number >= written && near->number < function->result_count &&
                         function->donors[near->number] == number - written &&
                         near->begin == other.begin;
      if (!is_donation)
        return refuse(function, call->frame->context, near->number, number);
    }
  }
  return TENON_OK;
}
