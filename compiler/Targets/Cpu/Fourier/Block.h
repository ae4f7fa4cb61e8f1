#pragma once

#include "Targets/Cpu/Fourier/Plan.h"

namespace tenon::fourier {

/// As many lines as a vector has lanes, in scratch memory. Point j of all lines is two vectors, the
/// real parts in slot 2 j and the imaginary parts in slot 2 j + 1, so the arithmetic needs no
/// shuffle, and gives a line the same bits in any lane.
class Block {
public:
  /// The first of `count` blocks, which each have room for `length` points and one more.
  Block(KernelBuilder &b, Lanes lanes, int64_t length, bool inverse, int64_t count = 1);
  Block operator[](const Index &number) const;

  mlir::Value load(const Index &slot) const;
  void store(const Index &slot, mlir::Value value) const;
  Complex get(const Index &position) const;
  void set(const Index &position, Complex point) const;

  /// Transforms the lines in place, without dividing by the length.
  void transform() const;
  /// Where `transform` leaves point `k` of its result. The spare point stays where it is.
  Index findResult(const Index &k) const;

  /// Reads the first `count` numbers of the lines that the table `lines` points to, one for each
  /// lane. They are the slots if `isInterleaved`, and else the points' real parts.
  void readLines(mlir::Value lines, int64_t count, bool isInterleaved) const;
  /// Writes the results in the same way, times `scale`.
  void writeLines(mlir::Value lines, int64_t count, bool isInterleaved, double scale) const;

  /// Converts between the first `length + 1` frequencies of real lines and the transform of their
  /// pairs of neighbours: after a forward transform, and before an inverse one.
  void convertRealSpectrum() const;

private:
  int64_t countElements() const { return 2 * (length + 1) * lanes.width; }
  mlir::Value getImaginaryParts() const;
  mlir::Value getOrderTable() const;

  KernelBuilder &b;
  Lanes lanes;
  int64_t length;
  bool inverse;
  Plan plan;
  mlir::Value memory;
};

} // namespace tenon::fourier
