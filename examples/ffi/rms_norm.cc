// RMS normalization along the last dimension. It knows nothing of Tenon, and runs under XLA too.
#include "xla/ffi/api/ffi.h"

#include <cmath>

namespace ffi = xla::ffi;
using F32 = ffi::Buffer<ffi::F32>;

static ffi::Error rmsNorm(double epsilon, F32 x, ffi::BufferR1<ffi::F32> weights,
                          ffi::Result<F32> y) {
  size_t width = weights.element_count();
  if (x.dimensions().size() == 0 || size_t(x.dimensions().back()) != width)
    return ffi::Error::InvalidArgument("expected one weight for each element of a row");
  for (size_t start = 0; start < x.element_count(); start += width) {
    const float *row = x.typed_data() + start;
    double squares = 0;
    for (size_t i = 0; i < width; ++i)
      squares += row[i] * row[i];
    auto scale = float(1 / std::sqrt(squares / double(width) + epsilon));
    for (size_t i = 0; i < width; ++i)
      y->typed_data()[start + i] = row[i] * scale * weights.typed_data()[i];
  }
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    RmsNorm, rmsNorm,
    ffi::Ffi::Bind().Attr<double>("epsilon").Arg<F32>().Arg<ffi::BufferR1<ffi::F32>>().Ret<F32>());
