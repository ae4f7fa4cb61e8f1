#pragma once

#include "Targets/Cpu/Fourier/Butterfly.h"

namespace tenon::fourier {

/// As many lines as a vector has lanes, in scratch memory. Point j of all lines is two vectors, the
/// real parts in slot 2 j and the imaginary parts in slot 2 j + 1, so the arithmetic needs no
/// shuffle, and gives a line the same bits in any lane.
class Block {
public:
  /// The first of `count` blocks, which each have room for `length` points and one more.
  Block(KernelBuilder &b, mlir::Type part, int64_t width, int64_t length, bool inverse,
        int64_t count = 1);
  Block operator[](const Index &number) const;

  mlir::Value load(const Index &slot) const;
  void store(const Index &slot, mlir::Value value) const;
  Complex get(const Index &position) const;
  void set(const Index &position, Complex point) const;

  /// Transforms the lines in place, without dividing by the length.
  void transform() const;
  /// Where `transform` leaves point `k` of its result. The spare point stays where it is.
  Index findResult(const Index &k) const;

  /// Converts between the first `length + 1` frequencies of real lines and the transform of their
  /// pairs of neighbours: after a forward transform, and before an inverse one.
  void convertRealSpectrum() const;

private:
  void emitPasses(const Index &first, int64_t size, llvm::ArrayRef<int64_t> remaining) const;
  void emitLongButterfly(int64_t radix, llvm::function_ref<Complex(const Index &)> read,
                         llvm::function_ref<void(const Index &, Complex)> write) const;
  int64_t countElements() const { return 2 * (length + 1) * width; }
  mlir::Value addRoots(const llvm::Twine &name, int64_t count,
                       llvm::function_ref<std::complex<double>(int64_t)> root) const;
  Complex readRoot(mlir::Value table, const Index &position) const;

  KernelBuilder &b;
  mlir::Type part;
  int64_t width, length;
  bool inverse;
  llvm::SmallVector<int64_t> radices;
  mlir::Value memory;
};

} // namespace tenon::fourier
