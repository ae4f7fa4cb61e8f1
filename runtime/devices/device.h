// One device's part in a call of a program that is spread over several.
#pragma once

#include "runtime/program.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_MAX_DEVICES 1024

// The JAX backend lets replicas differ, as XLA does. It points this entry of the context's
// `reserved` to room for a pointer to each result of each device, which the call then fills with
// places in the workspace. The first device's results are the call's own.
#define TENON_REPLICAS_SLOT 1

// The JAX backend may run a program's devices on any of its own. It then points this entry of the
// context's `reserved` to an int32_t for each: the DeviceOrdinal that native kernels get there.
#define TENON_ORDINALS_SLOT 0

// Each collective has a channel of its own, so that devices whose control flow has parted wait in
// vain rather than take each other's data.
enum {
  TENON_CHANNEL_START,
  TENON_CHANNEL_END,
  TENON_CHANNEL_FIRST_COLLECTIVE,
  TENON_CHANNEL_FIRST_SEND = 16384,
  TENON_CHANNEL_LIMIT = 32768
};

typedef struct tenon_device {
  const tenon_transport *transport;
  // How many messages the program has sent to each device, and received from each.
  int64_t *sent, *received;
  // Null on the thread that made the call. Otherwise it has that thread run `work`, and waits.
  void (*run_on_caller)(void *transport_self, void (*work)(void *), void *closure);
  // The call's RunId, or 0 until a kernel has run. Null unless the devices are threads.
  int64_t *run_id;
} tenon_device;

// The operations of a spread program's tenon_function.
tenon_status tenon_prepare_devices(const tenon_function *self, tenon_context *context,
                                   const int64_t *const *shapes, int64_t *const *result_shapes,
                                   size_t *workspace_bytes);
tenon_status tenon_call_devices(const tenon_function *self, tenon_context *context,
                                const int64_t *const *shapes, const void *const *arguments,
                                void *const *results);

#ifdef __cplusplus
}
#endif
