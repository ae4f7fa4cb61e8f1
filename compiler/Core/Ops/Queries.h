// Small questions about shapes, constants and regions that the simplify passes share.
#pragma once

#include "Dialect/Tenon/Extents.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/TypeUtilities.h"

#include <array>

namespace tenon {

using Dims = llvm::SmallVector<int64_t>;
using Extents = llvm::SmallVector<mlir::AffineExpr>;

inline mlir::RankedTensorType getType(mlir::Value value) {
  return mlir::cast<mlir::RankedTensorType>(value.getType());
}
inline mlir::Type getElementType(mlir::Value value) { return getType(value).getElementType(); }
inline int64_t getRank(mlir::Value value) { return getType(value).getRank(); }
inline llvm::ArrayRef<int64_t> getSizes(mlir::Value value) { return getType(value).getShape(); }
inline Extents getExtents(mlir::Value value) { return getExtents(value.getType()); }
inline bool isStatic(mlir::Value value) { return getType(value).hasStaticShape(); }

mlir::RankedTensorType withElementType(mlir::Type tensor, mlir::Type element);

/// Whether `type` is a tensor that is known to have no elements.
bool isEmptyTensor(mlir::Type type);

/// Whether `value` is static and small enough to compute while compiling.
bool isSmall(mlir::Value value);

/// Whether every value of the element type `from` is also a value of `to`, of the same kind.
bool isWidening(mlir::Type from, mlir::Type to);

/// `values[dims[0]], values[dims[1]], ...`
template <typename Range>
auto pick(const Range &values, llvm::ArrayRef<int64_t> dims) {
  llvm::SmallVector<std::decay_t<decltype(values[0])>> picked;
  for (int64_t dim : dims)
    picked.push_back(values[dim]);
  return picked;
}

/// The dimensions below `rank` that are not among `dims`, in order.
Dims getOtherDims(int64_t rank, llvm::ArrayRef<int64_t> dims);

/// The last `count` dimensions below `rank`.
inline Dims getTrailingDims(int64_t rank, int64_t count) {
  return llvm::to_vector(llvm::seq(rank - count, rank));
}

/// The dimensions of the result of a `chlo.broadcast_*` op along which `operand` lies.
Dims getBroadcastDims(mlir::Operation *op, mlir::Value operand);

/// The dimensions of `value` whose extent is not the constant 1.
Dims getWideDims(mlir::Value value);

/// The position in `among` of each of `dims` that occurs there.
Dims getPositions(llvm::ArrayRef<int64_t> dims, llvm::ArrayRef<int64_t> among);

/// The permutation that sorts `keys`.
Dims getSortingPermutation(llvm::ArrayRef<int64_t> keys);

/// Dimensions of two shapes that hold the same elements.
struct ReshapeGroup {
  Dims from, to;
};

/// Splits a reshape into the smallest groups that it keeps apart. Unit dimensions are in none.
llvm::SmallVector<ReshapeGroup> getReshapeGroups(stablehlo::ReshapeOp op);

/// A dot_general's dimension numbers, indexed by operand.
struct DotDims {
  DotDims() = default;
  explicit DotDims(stablehlo::DotGeneralOp op);
  Dims getFree(int side, int64_t rank) const;

  std::array<Dims, 2> batch, contracting;
};

/// Where a convolution's input, filter or output has each of its dimensions.
struct ConvLayout {
  /// The layout after dimension `d` has become dimension `newDims[d]`.
  ConvLayout renumber(llvm::ArrayRef<int64_t> newDims) const {
    return {newDims[outer], newDims[feature], pick(newDims, spatial)};
  }

  /// `outer` is the batch, or a filter's input feature.
  int64_t outer, feature;
  Dims spatial;
};

struct ConvDims {
  explicit ConvDims(stablehlo::ConvolutionOp op);
  void applyTo(stablehlo::ConvolutionOp op) const;

  ConvLayout input, filter, output;
};

/// The element that `value` holds everywhere, if it is a splat constant or a broadcast of one.
mlir::Attribute getSplat(mlir::Value value);
std::optional<llvm::APInt> getSplatInteger(mlir::Value value);
std::optional<llvm::APFloat> getSplatFloat(mlir::Value value);

/// Whether the integer type's values are unsigned. Booleans are.
bool isUnsigned(mlir::Type integer);

/// The value of an integer of type `type`, saturated to int64_t.
int64_t toInt64(const llvm::APInt &value, mlir::Type type);

/// Whether the binary element op `op` returns every other operand unchanged, to the bit, when one
/// is `value`. Only commutative ops have such an identity.
bool isIdentity(mlir::Operation *op, mlir::Value value);

/// The size of the scatter's window in each dimension of its inputs.
Dims getWindowSizes(stablehlo::ScatterOp op);

/// Whether `region` holds only rank-0 element ops and constants.
bool isScalarRegion(mlir::Region &region);

inline bool isControlFlow(mlir::Operation *op) {
  return mlir::isa<stablehlo::WhileOp, stablehlo::IfOp, stablehlo::CaseOp>(op);
}

inline mlir::Operation *getTerminator(mlir::Region &region) {
  return region.front().getTerminator();
}

/// Whether `value` is defined outside the regions of `op`.
inline bool isDefinedOutside(mlir::Value value, mlir::Operation *op) {
  return !op->isAncestor(value.getParentRegion()->getParentOp());
}

} // namespace tenon
