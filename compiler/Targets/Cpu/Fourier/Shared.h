// Code and data that all of a program's transforms share by name, so that LLVM sees each once.
#pragma once

#include "Targets/Cpu/Fourier/Butterfly.h"

#include <complex>

namespace tenon::fourier {

/// Bounds the positions and lengths that shared functions get at run time.
inline constexpr int64_t kMaxPoints = INT32_MAX;

/// Calls the function `name`, which `body` defines if the program lacks it. The name must state
/// all that the body depends on. The body can have no tasks and no scratch memory of its own.
void callShared(KernelBuilder &b, const llvm::Twine &name, mlir::ValueRange arguments,
                llvm::function_ref<void(KernelBuilder &, mlir::ValueRange)> body);

/// The address of constant data.
mlir::Value addTable(KernelBuilder &b, const llvm::Twine &name,
                     llvm::function_ref<mlir::DenseElementsAttr()> compute);

/// The type of the vectors that a transform computes with.
struct Lanes {
  /// As in "f32x16".
  std::string getName() const;

  /// Point `position` of an array in which each point has two vectors, at `re` and at `im`.
  Complex load(KernelBuilder &b, mlir::Value re, mlir::Value im, const Index &position) const;
  void store(KernelBuilder &b, mlir::Value re, mlir::Value im, const Index &position,
             Complex point) const;

  /// A table of `count` complex numbers, and one of them in all lanes.
  mlir::Value addFactors(KernelBuilder &b, const llvm::Twine &name, int64_t count,
                         llvm::function_ref<std::complex<double>(int64_t)> factor) const;
  Complex readFactor(KernelBuilder &b, mlir::Value table, const Index &position) const;

  mlir::Type part;
  int64_t width;
};

} // namespace tenon::fourier
