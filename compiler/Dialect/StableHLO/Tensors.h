// Questions about tensor types, and small computations on shapes.
#pragma once

#include "tenon/Dialect/StableHLO/Traits.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace tenon::stablehlo {

using Dims = llvm::ArrayRef<int64_t>;
using Shape = llvm::SmallVector<int64_t>;

/// The limit on a tensor's size, and on strides and padding. Byte offsets, and sums of a few such
/// numbers, then fit in 64 bits.
constexpr int64_t kMaxElements = int64_t(1) << 56;

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}
inline Dims shapeOf(mlir::Value tensor) { return typeOf(tensor).getShape(); }
inline int64_t rankOf(mlir::Value tensor) { return typeOf(tensor).getRank(); }
inline mlir::Type elementOf(mlir::Value tensor) { return typeOf(tensor).getElementType(); }

/// The rank-0 tensor of an element type, or of a tensor type's elements.
mlir::RankedTensorType scalarOf(mlir::Type type);

inline bool mayBeEqual(int64_t a, int64_t b) {
  return a == b || mlir::ShapedType::isDynamic(a) || mlir::ShapedType::isDynamic(b);
}
inline int64_t moreSpecific(int64_t a, int64_t b) { return mlir::ShapedType::isDynamic(a) ? b : a; }

Shape join(Dims first, Dims second);
Shape pick(Dims values, Dims positions);
/// The dimensions below `rank` that are not among `dimensions`, in order.
Shape complement(Dims dimensions, int64_t rank);
bool isIota(Dims values);

/// The product of `extents`; `?` if it is unknown, or beyond kMaxElements.
int64_t countElements(Dims extents);

/// A tensor of the chosen dimensions of `type`, with what its encoding says about them.
mlir::RankedTensorType pickDimensions(mlir::RankedTensorType type, Dims dimensions,
                                      mlir::Type element);

/// Whether the type is static, or has an affine map that gives its run-time extents.
bool hasKnownExtents(mlir::RankedTensorType type);

/// The bound of each dimension; `?` where there is none.
Shape getBounds(mlir::RankedTensorType type);

bool elementsMatch(mlir::Type a, mlir::Type b, Match match);
bool isPromotable(mlir::Type narrow, mlir::Type wide);
/// The bits in an element; for a quantized one, in its storage.
int64_t getBitWidth(mlir::Type element);
/// The float that a quantized element stands for; other elements stand for themselves.
mlir::Type getExpressedType(mlir::Type element);

Shape readIntegers(mlir::DenseIntElementsAttr values);
/// The elements of an integer tensor, if a `stablehlo.constant` defines it.
mlir::DenseIntElementsAttr matchIntegers(mlir::Value tensor);

/// The result of an op that only moves elements, if its operand is a splat constant.
mlir::OpFoldResult foldSplat(mlir::Attribute operand, mlir::RankedTensorType result);

} // namespace tenon::stablehlo
