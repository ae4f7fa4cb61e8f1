/* The interface of every library that Tenon compiles. Valid C99 and C++.
 *
 * A library's entry point is tenon_query. Everything that it returns is constant and lasts until
 * the library is unloaded. Tensors are dense and row-major and need only their element's alignment.
 * An element narrower than a byte takes a whole one.
 *
 * Later versions only add: values to the enums, fields at the ends of tenon_library and
 * tenon_function, and meanings to the fields named `reserved`. */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up with each release that adds to this file. */
#define TENON_ABI_VERSION 1

/* An extent that is known only once the arguments are. */
#define TENON_DYNAMIC (-1)

#define TENON_WORKSPACE_ALIGNMENT 64
#define TENON_MAX_THREADS 256

typedef enum tenon_status {
  TENON_OK = 0,
  TENON_BAD_SHAPE = 1,   /* Shapes do not fit the signature or are too large, or buffers overlap. */
  TENON_BAD_CONTEXT = 2, /* The workspace, the threads or the transport do not suit the call. */
  TENON_CHECK_FAILED = 3, /* An assertion of the program does not hold. */
  TENON_CANCELLED = 4,
  TENON_UNUSABLE = 5,       /* The library cannot run here, or lacks its header or weights. */
  TENON_KERNEL_FAILED = 6,  /* A native kernel returned an error. */
  TENON_TRANSFER_FAILED = 7 /* The program's devices could not start, or reach each other. */
} tenon_status;

typedef enum tenon_element {
  TENON_BOOL = 0,
  TENON_I2 = 1,
  TENON_I4 = 2,
  TENON_I8 = 3,
  TENON_I16 = 4,
  TENON_I32 = 5,
  TENON_I64 = 6,
  TENON_U2 = 7,
  TENON_U4 = 8,
  TENON_U8 = 9,
  TENON_U16 = 10,
  TENON_U32 = 11,
  TENON_U64 = 12,
  TENON_F4E2M1FN = 13,
  TENON_F6E2M3FN = 14,
  TENON_F6E3M2FN = 15,
  TENON_F8E3M4 = 16,
  TENON_F8E4M3 = 17,
  TENON_F8E4M3FN = 18,
  TENON_F8E4M3FNUZ = 19,
  TENON_F8E4M3B11FNUZ = 20,
  TENON_F8E5M2 = 21,
  TENON_F8E5M2FNUZ = 22,
  TENON_F8E8M0FNU = 23,
  TENON_BF16 = 24,
  TENON_F16 = 25,
  TENON_F32 = 26,
  TENON_F64 = 27,
  TENON_COMPLEX_F32 = 28,
  TENON_COMPLEX_F64 = 29
} tenon_element;

typedef struct tenon_type {
  tenon_element element;
  int32_t rank;
  /* Each a size or TENON_DYNAMIC. */
  const int64_t *extents;
  /* Each extent as text. An argument's dynamic extent is a symbol such as "s0", which must have
   * one value wherever it appears. A result's is an expression in them, such as "s0 * 2". */
  const char *const *formulas;
  const void *reserved;
} tenon_type;

typedef void (*tenon_task)(void *closure, int64_t index, int32_t worker);

/* A source of threads. `run` calls `task` once for each index below `count` and returns when all
 * have ended. Tasks that run at the same time must get different workers, all below `threads`. */
typedef struct tenon_executor {
  void (*run)(void *self, int32_t threads, int64_t count, tenon_task task, void *closure);
  void *self;
} tenon_executor;

typedef struct tenon_message {
  int32_t peer;
  /* From 0 to 32767. Messages of one channel from one rank to another arrive in order. */
  int32_t channel;
  void *data;
  size_t bytes;
} tenon_message;

/* Carries bytes between the ranks of a job, which each run one device of a program. An operation
 * returns null, or else what went wrong. */
typedef struct tenon_transport {
  void *self;
  int32_t rank;
  int32_t rank_count;
  /* Starts all the messages at once, and returns when those to receive have arrived and the data of
   * those to send may change. It is an error if a message arrives with another size. It gives up
   * once `*cancel` is raised. */
  const char *(*exchange)(void *self, const tenon_message *sends, int32_t send_count,
                          const tenon_message *receives, int32_t receive_count,
                          const volatile int32_t *cancel);
  /* Sends a copy of the message, without waiting for the peer to receive it. */
  const char *(*post)(void *self, const tenon_message *message);
  /* This rank's call has failed, and no other rank may be left waiting for it. */
  void (*abandon)(void *self, const char *reason);
} tenon_transport;

/* The state of one call at a time. Start from all zeros. */
typedef struct tenon_context {
  /* Memory for intermediate values, aligned to TENON_WORKSPACE_ALIGNMENT. Its contents do not
   * matter between calls. */
  void *workspace;
  size_t workspace_bytes;
  /* The most threads to use, the caller's included; 0 for as many as the process may use. */
  int32_t threads;
  /* Null for the library's own pool, which starts when it is first needed. */
  const tenon_executor *executor;
  /* Null, or a flag that any thread may raise to stop the program's loops. Once raised, it must
   * stay so until the call returns. */
  const volatile int32_t *cancel;
  /* Null to run the program's devices as threads. Otherwise this process runs just the device of
   * its rank. Every rank makes the same calls with the same arguments, and gets all the results. */
  const tenon_transport *transport;
  /* Leave these null. */
  void *reserved[7];
  /* Says what went wrong, after any status but TENON_OK. */
  char error[1024];
} tenon_context;

/* In both operations `shapes[i]` points at the extents of argument i. It may be null where the
 * argument's type is static, and `shapes` itself may be null where all are. */
typedef struct tenon_function tenon_function;
struct tenon_function {
  const char *name;
  int32_t argument_count;
  int32_t result_count;
  const tenon_type *arguments;
  const tenon_type *results;
  /* What the program calls each argument, such as "cache.0.keys"; empty if it gives no name. */
  const char *const *argument_names;
  /* For each result, the argument that is donated to it, or -1. The two have the same type. */
  const int32_t *donors;
  /* Follows from the fields above, so it differs between functions that are called differently. */
  uint64_t signature_hash;
  int64_t kernel_count;

  /* Checks the shapes, then gives the workspace that a call with them and context->threads needs.
   * Unless `result_shapes` is null, it also writes the extents of result i to result_shapes[i]. */
  tenon_status (*prepare)(const tenon_function *self, tenon_context *context,
                          const int64_t *const *shapes, int64_t *const *result_shapes,
                          size_t *workspace_bytes);

  /* Runs the program. It writes only to the results and, native kernels aside, allocates nothing.
   * A result may be at its donor's address, which updates that argument in place. Any other overlap
   * with a result or the workspace is refused. It rounds to nearest and keeps subnormals in any
   * floating-point mode. Calls with different contexts may run at the same time. */
  tenon_status (*call)(const tenon_function *self, tenon_context *context,
                       const int64_t *const *shapes, const void *const *arguments,
                       void *const *results);

  /* How many devices the program is written for, and so how many ranks a transport must have. */
  int64_t device_count;
};

typedef struct tenon_library {
  /* The library's own TENON_ABI_VERSION. It lacks whatever later versions add. */
  uint32_t abi_version;
  int32_t function_count;
  const tenon_function *const *functions;
  /* The processor that the code was compiled for. */
  const char *cpu;

  /* Both are null unless the weights are in a side file, whose name is the first. */
  const char *weights_file;
  /* Checks the file at `path`, and reads it unless the weights are loaded already. A null `path`
   * is weights_file in the folder of the library, or of the program if the library is static. That
   * is also what `prepare` and `call` load if nothing has been. */
  tenon_status (*load_weights)(tenon_context *context, const char *path);
} tenon_library;

/* Pass TENON_ABI_VERSION. Returns null if the library needs a later version, needs instructions
 * that this processor lacks or cannot load a native kernel, and then points *error, unless `error`
 * is null, at the reason. A static library has this function only under the name that its header
 * declares. */
const tenon_library *tenon_query(uint32_t abi_version, const char **error);

#ifdef __cplusplus
}
#endif

#endif /* TENON_RUNTIME_H */
