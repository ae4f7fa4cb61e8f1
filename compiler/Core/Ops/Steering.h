// The marks that rules leave on ops, for later phases to obey.
#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// On an op that must be a kernel of its own.
inline constexpr llvm::StringLiteral kUnfusedAttrName = "tenon.unfused";
/// On a contraction: a dictionary with some of the fields of TileSizes.
inline constexpr llvm::StringLiteral kTileSizesAttrName = "tenon.tile_sizes";

/// The blocks into which a contraction is cut. Zero leaves a size to the emitter.
struct TileSizes {
  /// The most that a rules file may ask for, on every target.
  static constexpr int64_t kMax = 4096;
  /// Whole vectors fill this many columns on every target.
  static constexpr int64_t kColumnUnit = 16;

  static mlir::LogicalResult verify(mlir::Attribute sizes,
                                    llvm::function_ref<mlir::InFlightDiagnostic()> emitError);
  /// Those of `op`, which must be valid.
  static TileSizes of(mlir::Operation *op);

  explicit operator bool() const { return rows != 0 || columns != 0 || depth != 0; }

  int64_t rows = 0, columns = 0, depth = 0;
};

} // namespace tenon
