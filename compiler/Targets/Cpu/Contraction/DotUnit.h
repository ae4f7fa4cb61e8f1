#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// The arithmetic of a product's tiles, which packing and tiles both follow. A factor comes in
/// *words*, each as large as a sum and holding `steps` neighbours in depth. One multiply-add takes
/// a word of each factor into each lane of the sums. The default is the ordinary multiply-add,
/// whose word is one element in the type of the sums.
struct DotUnit {
  /// The processor's dot instruction for the factors of `product`, if it has one.
  static std::optional<DotUnit> find(const Product &product);

  enum Side { Lhs, Rhs };

  /// `width` words of a factor, where the depth of `point` counts words. All of them are whole.
  mlir::Value read(const Product &product, Side side, Point point, int64_t width) const;
  /// The word that the end of the depth cuts short, filled up with zeros.
  mlir::Value readLastWord(const Product &product, Side side, Point point) const;
  /// The words of an lhs that lies in memory as tiles want it. `words` counts from `offset`.
  mlir::Value load(const Product &product, mlir::Value pointer, const Index &offset,
                   const Index &words) const;
  /// The word of lhs whose elements were all zero before they were shifted.
  mlir::Value emitShift(KernelBuilder &b) const;

  /// Adds the products of two words to each lane of `sums`. A scalar stands for all the lanes.
  mlir::Value multiplyAdd(KernelBuilder &b, mlir::Value left, mlir::Value right,
                          mlir::Value sums) const;

  /// The elements of a word of each factor, or null if they are those of the sums.
  mlir::Type lhs, rhs;
  int64_t steps = 1;
  /// Whether 128 is added to lhs or taken from it, to give it the sign that the instruction wants.
  /// Tiles then take the product of that shift and rhs from their sums.
  bool shiftsLhs = false;
  /// LLVM's name for the instruction. Without one, plain vector ops give the same sums.
  llvm::StringRef intrinsic;
  /// Whether the instruction also adds its products to the sums.
  bool accumulates = true;
};

} // namespace tenon::contraction
