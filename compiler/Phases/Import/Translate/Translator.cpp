#include "Phases/Import/Translate/Translator.h"

#include "Core/Extents/StaticForms.h"
#include "Core/Ops/Refuse.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/Dialect/Shape/IR/Shape.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

Type translateType(Type type) {
  Type i64 = IntegerType::get(type.getContext(), 64);
  if (auto tensor = dyn_cast<TensorType>(type))
    return tensor.getElementType().isIndex() ? tensor.clone(i64) : type;
  if (isa<IndexType, shape::SizeType>(type))
    return RankedTensorType::get({}, i64);
  if (isa<shape::ShapeType>(type))
    return RankedTensorType::get(ShapedType::kDynamic, i64);
  if (isa<shape::WitnessType>(type))
    return RankedTensorType::get({}, IntegerType::get(type.getContext(), 1));
  return isa<IntegerType, FloatType, ComplexType>(type) ? RankedTensorType::get({}, type) : type;
}

RankedTensorType Translator::getResultType() const {
  return cast<RankedTensorType>(translateType(op->getResult(0).getType()));
}

Value Translator::fail(const Twine &what) const {
  refuse(op) << " is not supported " << what.str();
  return nullptr;
}

Value Translator::apply(StringRef name, ValueRange operands) {
  return builder
      .create(op->getLoc(), builder.getStringAttr(name), operands, operands.back().getType())
      ->getResult(0);
}

Value Translator::splatLike(Value like, TypedAttr element) {
  if (isStatic(like))
    return tensors.constant(DenseElementsAttr::get(getType(like), element));
  return create<chlo::ConstantLikeOp>(like.getType(), element, like);
}

Value Translator::splatLike(Value like, int64_t value) {
  Type type = getElementType(like);
  if (isa<FloatType>(type))
    return splatLike(like, FloatAttr::get(type, double(value)));
  APInt bits = APInt(64, value, /*isSigned=*/true).trunc(type.getIntOrFloatBitWidth());
  return splatLike(like, IntegerAttr::get(type, bits));
}

Value Translator::test(Value value, Direction direction, int64_t bound) {
  return tensors.compare(direction, value, splatLike(value, bound));
}

Value Translator::getSize(Value tensor, int64_t dim) {
  if (int64_t size = getSizes(tensor)[dim]; ShapedType::isStatic(size))
    return index(size);
  Value size = create<GetDimensionSizeOp>(tensor, dim);
  return tensors.convert(size, builder.getI64Type());
}

Translator::Values Translator::getShape(Value tensor) {
  return llvm::map_to_vector(llvm::seq(getRank(tensor)),
                             [&](int64_t dim) { return getSize(tensor, dim); });
}

Value Translator::multiply(ValueRange sizes) {
  Value product = index(1);
  for (Value size : sizes)
    product = apply<MulOp>(product, size);
  return product;
}

Value Translator::join(ValueRange scalars) {
  if (scalars.empty())
    return tensors.constant(builder.getI64TensorAttr({}));
  Extents one = tensors.getShape(1);
  return tensors.concatenate(
      llvm::map_to_vector(scalars, [&](Value scalar) { return tensors.reshape(scalar, one); }), 0);
}

FailureOr<Translator::Values> Translator::split(Value list) {
  if (getRank(list) != 1 || !isStatic(list) || getSizes(list)[0] > kMaxRank)
    return refuse(op) << " is not supported on a " << list.getType()
                      << "; expected a shape of a fixed rank, up to " << kMaxRank;
  if (std::optional<Dims> sizes = matchSizes(list))
    return Values(llvm::map_range(*sizes, [&](int64_t size) { return index(size); }));
  auto joined = list.getDefiningOp<ConcatenateOp>();
  bool isOfScalars = joined && llvm::all_of(joined.getInputs(),
                                            [](Value piece) { return getSizes(piece)[0] == 1; });
  Values entries;
  for (int64_t position : llvm::seq(getSizes(list)[0])) {
    Value entry = isOfScalars ? tensors.reshape(joined.getInputs()[position], {})
                              : tensors.pickAlong(list, 0, position);
    entries.push_back(tensors.convert(entry, builder.getI64Type()));
  }
  return entries;
}

Value Translator::extract(Value tensor, ValueRange indices) {
  Dims starts, limits, ones(indices.size(), 1);
  for (auto [position, size] : llvm::zip_equal(indices, getSizes(tensor))) {
    std::optional<Dims> known = matchSizes(position);
    if (!known)
      return tensors.reshape(tensors.dynamicSlice(tensor, indices, ones), {});
    int64_t start = starts.emplace_back(known->front());
    if (start < 0 || start >= (ShapedType::isStatic(size) ? size : INT64_MAX))
      return fail("with the index " + Twine(start) + ", which is out of bounds");
    limits.push_back(start + 1);
  }
  return tensors.reshape(tensors.slice(tensor, starts, limits, ones), {});
}

Value Translator::reshape(Value value, RankedTensorType type, ValueRange shape) {
  if (isStatic(value) && type.hasStaticShape())
    return value.getType() == type ? value : create<stablehlo::ReshapeOp>(type, value);
  return create<DynamicReshapeOp>(type, value, join(shape));
}

Operation *Translator::require(Value condition, StringRef message, ValueRange values) {
  Values operands = {condition};
  llvm::append_range(operands, values);
  NamedAttribute attributes[] = {{"call_target_name", builder.getStringAttr("shape_assertion")},
                                 {"has_side_effect", builder.getBoolAttr(true)},
                                 {"error_message", builder.getStringAttr(message)}};
  return create<CustomCallOp>(TypeRange(), ValueRange(operands), ArrayRef(attributes));
}

} // namespace tenon
