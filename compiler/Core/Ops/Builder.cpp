#include "Core/Ops/Builder.h"

#include "Core/Ops/Steering.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static DenseElementsAttr getScalarAttr(Type element, int64_t value) {
  auto type = RankedTensorType::get({}, element);
  if (auto integer = dyn_cast<IntegerType>(element))
    return DenseElementsAttr::get(type, APInt(64, value, true).trunc(integer.getWidth()));
  auto complex = dyn_cast<ComplexType>(element);
  auto real = cast<FloatType>(complex ? complex.getElementType() : element);
  APFloat number(real.getFloatSemantics());
  number.convertFromAPInt(APInt(64, value, true), true, APFloat::rmNearestTiesToEven);
  if (!complex)
    return DenseElementsAttr::get(type, number);
  return DenseElementsAttr::get(
      type, std::complex<APFloat>(number, APFloat::getZero(real.getFloatSemantics())));
}

Extents TensorBuilder::getShape(Ints sizes) const {
  return getAffineConstantExprs(sizes, builder.getContext());
}

Value TensorBuilder::constant(DenseElementsAttr value) {
  return stablehlo::ConstantOp::create(builder, loc, value);
}

Value TensorBuilder::scalar(Type element, int64_t value) {
  return constant(getScalarAttr(element, value));
}

Value TensorBuilder::splat(Attribute value, Type element, Shape shape) {
  return broadcast(constant(DenseElementsAttr::get(RankedTensorType::get({}, element), value)),
                   shape);
}

Value TensorBuilder::splatLike(Value like, int64_t value) {
  return broadcast(scalar(getElementType(like), value), getExtents(like));
}

Value TensorBuilder::zeros(Type tensor) {
  return broadcast(scalar(getElementTypeOrSelf(tensor), 0), getExtents(tensor));
}

Value TensorBuilder::iota(Shape shape, Type element, int64_t dim) {
  return IotaOp::create(builder, loc, getTensorType(shape, element), dim);
}

Value TensorBuilder::broadcast(Value value, Shape shape, Ints dims) {
  Type type = getTensorType(shape, getElementType(value));
  if (type == value.getType() && llvm::is_sorted(dims))
    return value;
  return BroadcastInDimOp::create(builder, loc, type, value, dims);
}

Value TensorBuilder::transpose(Value value, Ints permutation) {
  if (llvm::is_sorted(permutation))
    return value;
  if (auto inner = value.getDefiningOp<TransposeOp>())
    return transpose(inner.getOperand(), pick(inner.getPermutation(), permutation));
  Type type = getTensorType(pick(getExtents(value), permutation), getElementType(value));
  return TransposeOp::create(builder, loc, type, value, permutation);
}

Value TensorBuilder::reshape(Value value, Shape shape) {
  Type type = getTensorType(shape, getElementType(value));
  if (type == value.getType())
    return value;
  if (auto inner = value.getDefiningOp<stablehlo::ReshapeOp>())
    return reshape(inner.getOperand(), shape);
  return stablehlo::ReshapeOp::create(builder, loc, type, value);
}

Value TensorBuilder::squeeze(Value value) {
  return reshape(value, pick(getExtents(value), getWideDims(value)));
}

Value TensorBuilder::appendUnitDim(Value value) {
  Extents shape = getExtents(value);
  shape.push_back(builder.getAffineConstantExpr(1));
  return reshape(value, shape);
}

Value TensorBuilder::slice(Value value, Ints starts, Ints limits, Ints strides) {
  Dims sizes;
  for (auto [start, limit, stride] : llvm::zip_equal(starts, limits, strides))
    sizes.push_back(llvm::divideCeilSigned(limit - start, stride));
  Type type = RankedTensorType::get(sizes, getElementType(value));
  if (type == value.getType())
    return value;
  return SliceOp::create(builder, loc, type, value, starts, limits, strides);
}

Value TensorBuilder::sliceToShape(Value value, Ints starts, Shape shape, Ints strides) {
  RankedTensorType type = getTensorType(shape, getElementType(value));
  if (type == value.getType())
    return value;
  Dims limits;
  for (auto [start, size, stride] : llvm::zip_equal(starts, type.getShape(), strides))
    limits.push_back(ShapedType::isDynamic(size) ? size
                     : size == 0                 ? start
                                                 : start + (size - 1) * stride + 1);
  return SliceOp::create(builder, loc, type, value, starts, limits, strides);
}

Value TensorBuilder::sliceAlong(Value value, int64_t dim, int64_t start, int64_t limit) {
  Dims starts(getRank(value), 0);
  Extents shape = getExtents(value);
  starts[dim] = start;
  shape[dim] = builder.getAffineConstantExpr(limit - start);
  return sliceToShape(value, starts, shape, Dims(starts.size(), 1));
}

Value TensorBuilder::pickAlong(Value value, int64_t dim, int64_t index) {
  return reshape(sliceAlong(value, dim, index, index + 1),
                 pick(getExtents(value), getOtherDims(getRank(value), dim)));
}

Value TensorBuilder::rebuildPad(PadOp op, Value value, Ints dims) {
  Type type = getTensorType(pick(getExtents(op.getResult()), dims), getElementType(value));
  return PadOp::create(builder, loc, type, value, op.getPaddingValue(),
                       pick(op.getEdgePaddingLow(), dims), pick(op.getEdgePaddingHigh(), dims),
                       pick(op.getInteriorPadding(), dims));
}

Value TensorBuilder::concatenate(ValueRange values, int64_t dim) {
  if (values.size() == 1)
    return values.front();
  Extents shape = getExtents(values.front());
  for (Value value : values.drop_front())
    shape[dim] = shape[dim] + getExtents(value)[dim];
  return ConcatenateOp::create(builder, loc, getTensorType(shape, getElementType(values.front())),
                               values, dim);
}

Value TensorBuilder::dynamicSlice(Value value, ValueRange starts, Ints sizes) {
  return dynamicSliceToShape(value, starts, getShape(sizes));
}

Value TensorBuilder::dynamicSliceToShape(Value value, ValueRange starts, Shape shape) {
  RankedTensorType type = getTensorType(shape, getElementType(value));
  if (type == value.getType())
    return value;
  return DynamicSliceOp::create(builder, loc, type, value, starts, type.getShape());
}

Value TensorBuilder::dynamicUpdateSlice(Value value, Value update, ValueRange starts) {
  if (update.getType() == value.getType())
    return update;
  return DynamicUpdateSliceOp::create(builder, loc, value.getType(), value, update, starts);
}

Value TensorBuilder::convert(Value value, Type element) {
  return getElementType(value) == element ? value : applyAs<ConvertOp>(element, value);
}

Value TensorBuilder::bitcast(Value value, Type element) {
  return getElementType(value) == element ? value : applyAs<BitcastConvertOp>(element, value);
}

Value TensorBuilder::reducePrecision(Value value, int exponentBits, int mantissaBits) {
  return ReducePrecisionOp::create(builder, loc, value.getType(), value, exponentBits,
                                   mantissaBits);
}

Value TensorBuilder::compare(ComparisonDirection direction, Value lhs, Value rhs) {
  return CompareOp::create(builder, loc, withElementType(lhs.getType(), builder.getI1Type()), lhs,
                           rhs, direction, ComparisonTypeAttr());
}

Value TensorBuilder::reapply(Operation *op, ValueRange operands) {
  Type type = withElementType(operands.back().getType(), getElementType(op->getResult(0)));
  return recreate(builder, op, operands, type)->getResult(0);
}

SmallVector<Value> TensorBuilder::map(Region &region, ValueRange operands) {
  Extents shape = getExtents(operands.front());
  IRMapping tensors;
  tensors.map(region.getArguments(), operands);
  auto lookup = [&](Value scalar) {
    return tensors.contains(scalar) ? tensors.lookup(scalar) : broadcast(scalar, shape);
  };
  for (Operation &op : region.front().without_terminator())
    tensors.map(op.getResult(0), isa<stablehlo::ConstantOp>(op)
                                     ? broadcast(builder.clone(op)->getResult(0), shape)
                                     : reapply(&op, llvm::map_to_vector(op.getOperands(), lookup)));
  return llvm::map_to_vector(region.front().getTerminator()->getOperands(), lookup);
}

static Type getReducedType(Value value, ArrayRef<int64_t> dims) {
  return getTensorType(pick(getExtents(value), getOtherDims(getRank(value), dims)),
                       getElementType(value));
}

Value TensorBuilder::reduce(Value value, Ints dims, function_ref<Value(Value, Value)> combine) {
  if (dims.empty())
    return value;
  Type element = getElementType(value);
  auto op = ReduceOp::create(builder, loc, TypeRange(getReducedType(value, dims)), value,
                             scalar(element, 0), dims);
  fillRegion(op.getBody(), {element, element},
             [&](ValueRange arguments) { return combine(arguments[0], arguments[1]); });
  return op.getResult(0);
}

ValueRange TensorBuilder::rebuildReduce(ReduceOp op, ValueRange inputs, Ints dims) {
  auto types = llvm::map_to_vector(inputs, [&](Value in) { return getReducedType(in, dims); });
  auto result = ReduceOp::create(builder, loc, types, inputs, op.getInitValues(), dims);
  result.getBody().takeBody(op.getBody());
  return result.getResults();
}

Value TensorBuilder::dot(Value lhs, Value rhs, const DotDims &dims, Type element,
                         ArrayAttr precision) {
  Extents shape = pick(getExtents(lhs), dims.batch[0]);
  shape.append(pick(getExtents(lhs), dims.getFree(0, getRank(lhs))));
  shape.append(pick(getExtents(rhs), dims.getFree(1, getRank(rhs))));
  auto numbers = DotDimensionNumbersAttr::get(builder.getContext(), dims.batch[0], dims.batch[1],
                                              dims.contracting[0], dims.contracting[1]);
  auto product = DotGeneralOp::create(builder, loc, getTensorType(shape, element), lhs, rhs,
                                      numbers, precision, DotAlgorithmAttr());
  // It is built right before the op that it stands in for, and inherits that op's tiles.
  if (Operation *original = product->getNextNode())
    if (Attribute sizes = original->getDiscardableAttr(kTileSizesAttrName))
      product->setDiscardableAttr(kTileSizesAttrName, sizes);
  return product;
}

void TensorBuilder::fillRegion(Region &region, ArrayRef<Type> elements,
                               function_ref<Value(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&region);
  for (Type element : elements)
    block->addArgument(RankedTensorType::get({}, element), loc);
  ReturnOp::create(builder, loc, body(block->getArguments()));
}

Operation *recreate(OpBuilder &builder, Operation *op, ValueRange operands, TypeRange results) {
  Operation *copy =
      Operation::create(op->getLoc(), op->getName(), results, operands, op->getRawDictionaryAttrs(),
                        op->getPropertiesStorage(), {}, op->getNumRegions());
  for (auto [to, from] : llvm::zip_equal(copy->getRegions(), op->getRegions()))
    to.takeBody(from);
  return builder.insert(copy);
}

void replaceByRegion(RewriterBase &rewriter, Operation *op, Region &region, ValueRange arguments) {
  Operation *terminator = region.front().getTerminator();
  rewriter.inlineBlockBefore(&region.front(), op, arguments);
  rewriter.replaceOp(op, terminator->getOperands());
  rewriter.eraseOp(terminator);
}

} // namespace tenon
