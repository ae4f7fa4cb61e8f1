#pragma once

#include "pjrt/Trace.h"

namespace tenon::pjrt {

/// The protocol buffer that JAX's profiler takes, with a line for each thread that made calls.
std::string writeXSpace(llvm::ArrayRef<Span> spans);

} // namespace tenon::pjrt
