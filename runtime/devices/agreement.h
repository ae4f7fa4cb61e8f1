// Every device takes the same arguments and gives the same results. Each compares itself with the
// one before it, and if all of those agree, all agree.
#pragma once

#include "device.h"

// For ranks, which may have been given anything.
tenon_status tenon_check_same_call(const tenon_program *program, tenon_context *context,
                                   const int64_t *const *shapes, const void *const *arguments,
                                   const int64_t *argument_bytes);

tenon_status tenon_check_same_results(const tenon_program *program, tenon_context *context,
                                      void *const *results, const int64_t *result_bytes);

// No device succeeds before all have ended. A message left behind would be taken by the next call.
tenon_status tenon_meet_at_end(tenon_context *context, const tenon_device *device);
