#pragma once

#include "Core/Ops/Queries.h"

namespace tenon {

/// Where the window starts, if `op` is a static dynamic_update_slice with constant starts.
inline std::optional<Dims> getFixedWindow(mlir::Operation *op) {
  auto update = llvm::dyn_cast_if_present<stablehlo::DynamicUpdateSliceOp>(op);
  if (!update || !isStatic(update.getOperand()) || !isStatic(update.getUpdate()))
    return std::nullopt;
  Dims starts;
  for (auto [start, extent, size] : llvm::zip_equal(
           update.getStartIndices(), getSizes(update.getOperand()), getSizes(update.getUpdate()))) {
    std::optional<llvm::APInt> known = getSplatInteger(start);
    if (!known)
      return std::nullopt;
    starts.push_back(std::clamp<int64_t>(toInt64(*known, getElementType(start)), 0, extent - size));
  }
  return starts;
}

} // namespace tenon
