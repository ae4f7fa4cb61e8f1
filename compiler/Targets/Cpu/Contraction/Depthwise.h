// Products of one column with vectors along their batch, as narrow groups need.
#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

constexpr int64_t kMaxUnrolledDepth = 9;

/// Takes one row at a time. An element of lhs counts as zero unless each of `bounds` is at least 0.
/// Bounds are for operands in memory, with a contiguous batch, and a depth of at most
/// kMaxUnrolledDepth.
void emitDepthwise(const Product &product, llvm::ArrayRef<Index> bounds);

/// Takes neighbouring pixels together, which share their loads. `product` has the pixels of one
/// line as its rows, and a constant depth.
void emitDepthwiseLines(Product product, const Axes &lines);

} // namespace tenon::contraction
