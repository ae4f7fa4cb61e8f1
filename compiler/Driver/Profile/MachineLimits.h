#pragma once

#include "llvm/Support/Error.h"

namespace tenon {

struct MachineLimits {
  /// Operations a second in f32 multiply-adds on registers, each of which counts two.
  double flops;
  /// Bytes a second, read from more memory than the caches hold.
  double bytes;
};

/// Measures both on the libraries' pool, in a fraction of a second.
llvm::Expected<MachineLimits> measureMachineLimits(int32_t threads);

} // namespace tenon
