#pragma once

#include "Targets/Cpu/Fourier/Shared.h"

namespace tenon::fourier {

/// The passes of a forward transform, in place, of points that are whole vectors. With `re` and
/// `im` exchanged, it is an inverse one that does not divide by the length.
class Plan {
public:
  Plan(const Processor &target, Lanes lanes, int64_t length);

  /// Takes the points in order, and leaves point k of the result at `getOrder()[k]`.
  void emit(KernelBuilder &b, mlir::Value re, mlir::Value im) const;
  llvm::SmallVector<int32_t> getOrder() const;
  bool keepsOrder() const { return radices.size() <= 1; }

  double estimateCyclesPerPoint() const;

private:
  /// Whether a transform reorders its results, or expects its input to be reordered.
  enum class Reordered { Results, Input };

  void emitPasses(KernelBuilder &b, mlir::Value re, mlir::Value im, mlir::Value scratch,
                  llvm::ArrayRef<int64_t> remaining, Reordered reordered) const;
  void emitPass(KernelBuilder &b, mlir::Value re, mlir::Value im, mlir::Value scratch,
                int64_t radix, int64_t stride, int64_t groups, Reordered reordered) const;

  using Read = llvm::function_ref<Complex(const Index &)>;
  using Write = llvm::function_ref<void(const Index &, Complex)>;
  void emitLongButterfly(KernelBuilder &b, int64_t radix, mlir::Value scratch, Read read,
                         Write write) const;
  void emitChirpButterfly(KernelBuilder &b, int64_t radix, mlir::Value scratch, Read read,
                          Write write) const;

  Lanes lanes;
  int64_t length;
  llvm::SmallVector<int64_t> radices;
};

} // namespace tenon::fourier
