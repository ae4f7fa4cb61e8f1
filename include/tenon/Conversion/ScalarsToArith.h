#pragma once

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/DialectConversion.h"

#include <functional>

namespace tenon {

/// Adds the patterns of `--stablehlo-scalars-to-arith`. They rewrite a StableHLO element op whose
/// operands all have rank 0 as `tensor.extract`, scalar ops of `arith`, `math` and `complex`, and
/// `tensor.from_elements`, and a `stablehlo.return` directly inside a function as `func.return`.
///
/// `typeConverter` must outlive the patterns and make tensors of unsigned integers signless. The
/// patterns keep their own copy of `filter`, and leave alone any op but the return that it rejects.
void populateScalarHloToArithConversionPatterns(
    mlir::MLIRContext *context, const mlir::TypeConverter &typeConverter,
    mlir::RewritePatternSet *patterns, std::function<bool(mlir::Operation *)> filter = nullptr);

} // namespace tenon
