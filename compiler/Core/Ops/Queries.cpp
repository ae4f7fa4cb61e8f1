#include "Core/Ops/Queries.h"

#include "Core/Ops/Reducers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

RankedTensorType withElementType(Type tensor, Type element) {
  auto type = cast<RankedTensorType>(tensor);
  return RankedTensorType::get(type.getShape(), element, type.getEncoding());
}

bool isEmptyTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && llvm::is_contained(tensor.getShape(), 0);
}

bool isSmall(Value value) {
  // A limit on the compiler's own work.
  constexpr int64_t kSmallElements = 64;
  return isStatic(value) && getType(value).getNumElements() <= kSmallElements;
}

bool isWidening(Type from, Type to) {
  if (from == to)
    return true;
  if (isa<IntegerType>(from) && isa<IntegerType>(to))
    return from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth() &&
           (isUnsigned(from) || !isUnsigned(to));
  return isa<FloatType>(from) && (to.isF64() || (to.isF32() && !from.isF64()));
}

Dims getOtherDims(int64_t rank, ArrayRef<int64_t> dims) {
  Dims others;
  for (int64_t dim : llvm::seq(rank))
    if (!llvm::is_contained(dims, dim))
      others.push_back(dim);
  return others;
}

Dims getBroadcastDims(Operation *op, Value operand) {
  int64_t rank = getRank(op->getResult(0));
  auto along = dyn_cast_if_present<DenseI64ArrayAttr>(
      op->getInherentAttr("broadcast_dimensions").value_or(nullptr));
  return along && getRank(operand) < rank ? Dims(along.asArrayRef())
                                          : getTrailingDims(rank, getRank(operand));
}

Dims getWideDims(Value value) {
  Dims dims;
  for (auto [dim, size] : llvm::enumerate(getSizes(value)))
    if (size != 1)
      dims.push_back(dim);
  return dims;
}

Dims getPositions(ArrayRef<int64_t> dims, ArrayRef<int64_t> among) {
  Dims positions;
  for (int64_t dim : dims)
    if (const int64_t *found = llvm::find(among, dim); found != among.end())
      positions.push_back(found - among.begin());
  return positions;
}

Dims getSortingPermutation(ArrayRef<int64_t> keys) {
  Dims order = llvm::to_vector(llvm::seq<int64_t>(keys.size()));
  llvm::sort(order, [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
  return order;
}

SmallVector<ReshapeGroup> getReshapeGroups(stablehlo::ReshapeOp op) {
  Dims from = getWideDims(op.getOperand()), to = getWideDims(op.getResult());
  Extents fromShape = getExtents(op.getOperand()), toShape = getExtents(op.getResult());
  SmallVector<ReshapeGroup> groups;
  size_t i = 0, j = 0;
  while (i < from.size() && j < to.size()) {
    size_t firstFrom = i, firstTo = j;
    AffineExpr a = fromShape[from[i++]], b = toShape[to[j++]];
    while (a != b) {
      auto knownA = dyn_cast<AffineConstantExpr>(a), knownB = dyn_cast<AffineConstantExpr>(b);
      bool growFrom = knownA && knownB ? knownA.getValue() < knownB.getValue() : bool(knownA);
      if (growFrom && i < from.size())
        a = a * fromShape[from[i++]];
      else if (j < to.size())
        b = b * toShape[to[j++]];
      else if (i < from.size())
        a = a * fromShape[from[i++]];
      else
        break;
    }
    groups.push_back(
        {Dims(&from[firstFrom], from.begin() + i), Dims(&to[firstTo], to.begin() + j)});
  }
  // Run-time extents that are known to be 1 only through a check.
  if (i < from.size() || j < to.size())
    return {{from, to}};
  return groups;
}

DotDims::DotDims(DotGeneralOp op) {
  DotDimensionNumbersAttr numbers = op.getDotDimensionNumbers();
  batch = {Dims(numbers.getLhsBatchingDimensions()), Dims(numbers.getRhsBatchingDimensions())};
  contracting = {Dims(numbers.getLhsContractingDimensions()),
                 Dims(numbers.getRhsContractingDimensions())};
}

Dims DotDims::getFree(int side, int64_t rank) const {
  Dims bound = batch[side];
  bound.append(contracting[side]);
  return getOtherDims(rank, bound);
}

ConvDims::ConvDims(ConvolutionOp op) {
  ConvDimensionNumbersAttr dims = op.getDimensionNumbers();
  input = {dims.getInputBatchDimension(), dims.getInputFeatureDimension(),
           Dims(dims.getInputSpatialDimensions())};
  filter = {dims.getKernelInputFeatureDimension(), dims.getKernelOutputFeatureDimension(),
            Dims(dims.getKernelSpatialDimensions())};
  output = {dims.getOutputBatchDimension(), dims.getOutputFeatureDimension(),
            Dims(dims.getOutputSpatialDimensions())};
}

void ConvDims::applyTo(ConvolutionOp op) const {
  op.setDimensionNumbersAttr(ConvDimensionNumbersAttr::get(
      op.getContext(), input.outer, input.feature, input.spatial, filter.outer, filter.feature,
      filter.spatial, output.outer, output.feature, output.spatial));
}

Attribute getSplat(Value value) {
  while (isa_and_present<BroadcastInDimOp, stablehlo::ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  DenseElementsAttr constant;
  if (matchPattern(value, m_Constant(&constant)) && constant.isSplat())
    return constant.getSplatValue<Attribute>();
  return {};
}

std::optional<APInt> getSplatInteger(Value value) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(getSplat(value)))
    return integer.getValue();
  return std::nullopt;
}

std::optional<APFloat> getSplatFloat(Value value) {
  if (auto real = dyn_cast_if_present<FloatAttr>(getSplat(value)))
    return real.getValue();
  return std::nullopt;
}

bool isUnsigned(Type integer) { return integer.isUnsignedInteger() || integer.isInteger(1); }

int64_t toInt64(const APInt &value, Type type) {
  return isUnsigned(type) ? value.getLimitedValue(INT64_MAX) : value.getSExtValue();
}

bool isIdentity(Operation *op, Value value) {
  Attribute identity = getIdentity(op);
  return identity && getSplat(value) == identity;
}

Dims getWindowSizes(stablehlo::ScatterOp op) {
  auto dims = op.getScatterDimensionNumbers();
  Dims hidden(dims.getInsertedWindowDims()), sizes(getRank(op.getResult(0)), 1);
  llvm::append_range(hidden, dims.getInputBatchingDims());
  for (auto [dim, updateDim] :
       llvm::zip_equal(getOtherDims(sizes.size(), hidden), dims.getUpdateWindowDims()))
    sizes[dim] = getSizes(op.getUpdates()[0])[updateDim];
  return sizes;
}

bool isScalarRegion(Region &region) {
  auto isScalar = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getRank() == 0;
  };
  return llvm::all_of(region.getArgumentTypes(), isScalar) &&
         llvm::all_of(region.front().without_terminator(), [&](Operation &op) {
           return (isElementOp(&op) || isa<stablehlo::ConstantOp>(op)) &&
                  isScalar(op.getResult(0).getType());
         });
}

} // namespace tenon
