// What the compiler writes into a library and what generated code may call. The runtime is linked
// into each library, so none of this is ABI but the note.
#pragma once

#include "tenon/runtime.h"
#include "weights.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_MAX_SYMBOLS 64

// Every library holds an ELF note of this name and type, whose contents are its ABI version.
#define TENON_NOTE_NAME "Tenon"
#define TENON_NOTE_TYPE 1
// An empty note of this type says that no function of the library has a loop or a native kernel
// that looks at `cancel`. The type 3 is the mark of a header, in the programs that use it.
#define TENON_UNCANCELLABLE_NOTE_TYPE 2

#define TENON_EXACT_PLACEHOLDER "tenon_exact_00000000000000000000000000000000"

typedef enum tenon_node_kind {
  TENON_NODE_CONSTANT, // `left` is the value.
  TENON_NODE_SYMBOL,   // `left` is the symbol's number.
  TENON_NODE_ADD,
  TENON_NODE_MUL,
  TENON_NODE_FLOOR_DIV,
  TENON_NODE_CEIL_DIV,
  TENON_NODE_MOD,
  TENON_NODE_MAX
} tenon_node_kind;

// An expression in the extent symbols. Operands are positions in the program's `nodes`.
typedef struct tenon_node {
  int64_t kind, left, right;
} tenon_node;

// An expression that must be neither negative nor too large for a call to go ahead.
typedef struct tenon_requirement {
  int64_t node;
  const char *formula;
} tenon_requirement;

// The state of a running call, which generated code passes to every kernel.
typedef struct tenon_frame {
  char *arena;
  char *shared_scratch;
  char *task_scratch;
  int64_t task_scratch_bytes;
  const volatile int32_t *cancel;
  tenon_context *context;
  int32_t threads;
  tenon_status status; // Not TENON_OK once a native kernel has failed.
  int64_t run_id;      // 0 until one has run.
  int64_t symbols[TENON_MAX_SYMBOLS];
  int64_t first_site;
  struct tenon_device *device; // Null unless the program is spread over devices.
} tenon_frame;

typedef struct tenon_program {
  tenon_function function;
  tenon_status (*entry)(const void *const *arguments, void *const *results, tenon_frame *frame);
  const tenon_node *nodes;
  // A node for each dynamic extent of the arguments, in order; likewise for the results.
  const int64_t *argument_nodes;
  const int64_t *result_nodes;
  const tenon_requirement *requirements;
  int64_t requirement_count;
  int64_t arena_node, shared_scratch_node, task_scratch_node;
  // Where the function's calls of native kernels start among the library's.
  int64_t first_site;
  // Only if it is spread over devices: a hash of the program.
  uint64_t fingerprint;
  // A node for the size of each buffer.
  const int64_t *result_bytes_nodes;
  const int64_t *argument_bytes_nodes;
} tenon_program;

typedef struct tenon_image {
  tenon_library library;
  // Bit i is set if the code may use the i-th entry of its architecture's list in cpu/.
  uint64_t features;
  // Null unless the code calls native kernels. Returns null or what went wrong.
  const char *(*load)(void);
  // If there is a side file: where it is read to, how it starts, and what its weights sum to.
  void *weights_room;
  tenon_weights_header weights_header;
  tenon_checksum weights_checksum;
} tenon_image;

extern const tenon_image tenon_compiled_image;

tenon_status tenon_prepare(const tenon_function *self, tenon_context *context,
                           const int64_t *const *shapes, int64_t *const *result_shapes,
                           size_t *workspace_bytes);

tenon_status tenon_call(const tenon_function *self, tenon_context *context,
                        const int64_t *const *shapes, const void *const *arguments,
                        void *const *results);

// The parts of those two that a spread program's are made of. `argument_bytes` may be null.
tenon_status tenon_measure(const tenon_program *program, tenon_context *context,
                           const int64_t *const *shapes, int64_t *argument_bytes,
                           int64_t *result_bytes, size_t *workspace_bytes);
tenon_status tenon_check_workspace(tenon_context *context, size_t needed);
// For a call that `tenon_measure` has accepted, and that uses so much of the workspace.
tenon_status tenon_check_buffers(const tenon_program *program, tenon_context *context,
                                 const int64_t *const *shapes, const void *const *arguments,
                                 void *const *results, size_t workspace_bytes);
tenon_status tenon_run(const tenon_program *program, tenon_context *context,
                       const int64_t *const *shapes, const void *const *arguments,
                       void *const *results, struct tenon_device *device);

// Returns false on overflow and for a divisor that is not positive.
bool tenon_evaluate(const tenon_program *program, const int64_t *symbols, int64_t position,
                    int64_t *value);

typedef struct tenon_buffers {
  const tenon_frame *frame; // For its context and symbols.
  const void *const *arguments;
  void *const *results;
  size_t workspace_bytes;
} tenon_buffers;

tenon_status tenon_check_overlaps(const tenon_program *program, const tenon_buffers *call);

// Makes the text the call's error, and returns `status`.
__attribute__((cold, format(printf, 3, 4))) tenon_status tenon_fail(tenon_context *context,
                                                                    tenon_status status,
                                                                    const char *format, ...);

void tenon_parallel(const tenon_frame *frame, int64_t count, tenon_task task, void *closure);

// A memcpy that the call's threads share.
void tenon_copy(const tenon_frame *frame, void *target, const void *source, int64_t bytes);

// Makes `message`, with values[i] in place of each "{i}", the call's error.
tenon_status tenon_fail_check(const tenon_frame *frame, const char *message, const int64_t *values,
                              int64_t count);

#ifdef __cplusplus
}
#endif
