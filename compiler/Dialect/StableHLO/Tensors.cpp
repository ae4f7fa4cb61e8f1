#include "Dialect/StableHLO/Tensors.h"

#include "Dialect/StableHLO/Checker.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::stablehlo {

RankedTensorType scalarOf(Type type) {
  return RankedTensorType::get({}, getElementTypeOrSelf(type));
}

Shape join(Dims first, Dims second) {
  Shape both(first);
  llvm::append_range(both, second);
  return both;
}

Shape pick(Dims values, Dims positions) {
  return llvm::map_to_vector(positions, [&](int64_t position) { return values[position]; });
}

Shape complement(Dims dimensions, int64_t rank) {
  Shape others;
  for (int64_t d = 0; d < rank; ++d)
    if (!llvm::is_contained(dimensions, d))
      others.push_back(d);
  return others;
}

bool isIota(Dims values) { return llvm::equal(values, llvm::seq<int64_t>(values.size())); }

int64_t countElements(Dims extents) {
  if (llvm::is_contained(extents, 0))
    return 0;
  int64_t count = 1;
  for (int64_t extent : extents)
    if (ShapedType::isDynamic(extent) || llvm::MulOverflow(count, extent, count) ||
        count > kMaxElements)
      return ShapedType::kDynamic;
  return count;
}

RankedTensorType pickDimensions(RankedTensorType type, Dims dimensions, Type element) {
  Shape shape = pick(type.getShape(), dimensions);
  if (ShapedType::isStaticShape(shape) || !type.getEncoding())
    return RankedTensorType::get(shape, element);
  MLIRContext *context = type.getContext();
  if (auto extents = dyn_cast<AffineMapAttr>(type.getEncoding())) {
    SmallVector<AffineExpr> chosen =
        llvm::map_to_vector(dimensions, [&](int64_t d) { return extents.getValue().getResult(d); });
    AffineMap map = AffineMap::inferFromExprList({chosen}, context).front();
    return RankedTensorType::get(shape, element, AffineMapAttr::get(map));
  }
  return RankedTensorType::get(shape, element,
                               TypeExtensionsAttr::get(context, pick(getBounds(type), dimensions)));
}

bool hasKnownExtents(RankedTensorType type) {
  return type.hasStaticShape() || isa_and_present<AffineMapAttr>(type.getEncoding());
}

Shape getBounds(RankedTensorType type) {
  auto extensions = dyn_cast_if_present<TypeExtensionsAttr>(type.getEncoding());
  if (extensions && extensions.getBounds().size() == type.getRank())
    return Shape(extensions.getBounds());
  return Shape(type.getRank(), ShapedType::kDynamic);
}

Shape readIntegers(DenseIntElementsAttr values) {
  bool isUnsigned = values.getElementType().isUnsignedInteger();
  Shape integers;
  for (const APInt &value : values)
    integers.push_back(isUnsigned ? value.getLimitedValue(INT64_MAX) : value.getSExtValue());
  return integers;
}

DenseIntElementsAttr matchIntegers(Value tensor) {
  // The constant may come later in the block, and so be unverified.
  auto constant = tensor.getDefiningOp<ConstantOp>();
  auto values =
      constant
          ? dyn_cast_if_present<DenseIntElementsAttr>(Attribute(constant.getProperties().value))
          : nullptr;
  return values && values.getType() == tensor.getType() ? values : nullptr;
}

OpFoldResult foldSplat(Attribute operand, RankedTensorType result) {
  auto splat = dyn_cast_if_present<SplatElementsAttr>(operand);
  if (!splat || !result.hasStaticShape() || result.getNumElements() == 0 ||
      splat.getElementType() != result.getElementType())
    return {};
  return splat.resizeSplat(result);
}

//===----------------------------------------------------------------------===//
// Element types
//===----------------------------------------------------------------------===//

static bool isIntegerWidth(unsigned width) {
  return 2 <= width && width <= 64 && llvm::isPowerOf2_32(width);
}

/// The element's one ElementKind, or 0 if StableHLO has no such element.
static unsigned classify(Type element) {
  using namespace detail;
  if (auto integer = dyn_cast<IntegerType>(element)) {
    if (integer.isSignlessInteger(1))
      return kBool;
    if (integer.isSigned() || !isIntegerWidth(integer.getWidth()))
      return 0;
    return integer.isUnsigned() ? kUnsigned : kSigned;
  }
  if (isa<FloatType>(element))
    return isa<FloatTF32Type, Float80Type, Float128Type>(element) ? 0 : kFloat;
  if (auto complex = dyn_cast<ComplexType>(element))
    return isa<Float32Type, Float64Type>(complex.getElementType()) ? kComplex : 0;
  if (isa<quant::UniformQuantizedType, quant::UniformQuantizedPerAxisType>(element)) {
    auto quantized = cast<quant::QuantizedType>(element);
    if (!(classify(quantized.getStorageType()) & (kSigned | kUnsigned)) ||
        classify(quantized.getExpressedType()) != kFloat)
      return 0;
    return isa<quant::UniformQuantizedType>(element) ? kQuantized : kPerAxis;
  }
  return element.isIndex() ? kIndex : 0;
}

static bool isElement(Type element) { return classify(element) & ~detail::kIndex; }

bool detail::isTensorOf(Type type, unsigned kinds, int64_t rank) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && (classify(tensor.getElementType()) & kinds) &&
         (rank < 0 || tensor.getRank() == rank);
}

bool detail::isAnyTensorOf(Type type, unsigned kinds) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && (classify(tensor.getElementType()) & kinds);
}

bool detail::areRanked(TypeRange types) {
  return llvm::none_of(types, llvm::IsaPred<UnrankedTensorType>);
}

bool detail::isValueType(Type type) {
  if (auto tuple = dyn_cast<TupleType>(type))
    return llvm::all_of(tuple.getTypes(), isValueType);
  if (auto future = dyn_cast<FutureType>(type))
    return llvm::all_of(future.getTypes(), isValueType);
  if (isa<RankedTensorType, MemRefType>(type))
    return classify(getElementTypeOrSelf(type)) != 0;
  return isa<TokenType>(type);
}

int64_t getBitWidth(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return 2 * getBitWidth(complex.getElementType());
  if (auto quantized = dyn_cast<quant::QuantizedType>(element))
    return quantized.getStorageTypeIntegralWidth();
  return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
}

Type getExpressedType(Type element) {
  auto quantized = dyn_cast<quant::QuantizedType>(element);
  return quantized ? quantized.getExpressedType() : element;
}

bool elementsMatch(Type a, Type b, Match match) {
  if (a == b || match == Match::Shape)
    return true;
  auto x = dyn_cast<quant::QuantizedType>(a), y = dyn_cast<quant::QuantizedType>(b);
  return match == Match::Baseline && x && y && getBitWidth(x) == getBitWidth(y) &&
         x.isSigned() == y.isSigned() && x.getExpressedType() == y.getExpressedType();
}

bool isPromotable(Type narrow, Type wide) {
  auto family = [](Type element) {
    unsigned kind = classify(element);
    return kind == detail::kUnsigned ? detail::kSigned : kind;
  };
  if (!isElement(wide) || family(narrow) != family(wide))
    return false;
  if (isa<quant::QuantizedType>(wide) && getExpressedType(narrow) != getExpressedType(wide))
    return false;
  return getBitWidth(narrow) <= getBitWidth(wide);
}

//===----------------------------------------------------------------------===//
// Compatibility
//===----------------------------------------------------------------------===//

static bool isWithinBounds(RankedTensorType type, RankedTensorType bounded) {
  if (!isa_and_present<TypeExtensionsAttr>(bounded.getEncoding()))
    return true;
  return llvm::all_of_zip(type.getShape(), getBounds(bounded), [](int64_t extent, int64_t bound) {
    return ShapedType::isDynamic(bound) || extent <= bound;
  });
}

bool areCompatible(Type lhs, Type rhs, Match match) {
  if (lhs == rhs)
    return true;
  if (isa<TupleType>(lhs) && isa<TupleType>(rhs))
    return areCompatible(cast<TupleType>(lhs).getTypes(), cast<TupleType>(rhs).getTypes(), match);
  if (isa<FutureType>(lhs) && isa<FutureType>(rhs))
    return areCompatible(cast<FutureType>(lhs).getTypes(), cast<FutureType>(rhs).getTypes(), match);
  auto a = dyn_cast<RankedTensorType>(lhs), b = dyn_cast<RankedTensorType>(rhs);
  return a && b && elementsMatch(a.getElementType(), b.getElementType(), match) &&
         succeeded(verifyCompatibleShape(a.getShape(), b.getShape())) && isWithinBounds(a, b) &&
         isWithinBounds(b, a);
}

bool areCompatible(TypeRange lhs, TypeRange rhs, Match match) {
  return lhs.size() == rhs.size() &&
         llvm::all_of_zip(lhs, rhs, [&](Type a, Type b) { return areCompatible(a, b, match); });
}

//===----------------------------------------------------------------------===//
// Well-formed tensors
//===----------------------------------------------------------------------===//

static bool checkSize(const Checker &check, RankedTensorType type) {
  // An empty tensor has strides too, so its other extents count.
  Shape extents = llvm::filter_to_vector<6>(type.getShape(), [](int64_t n) { return n > 0; });
  return check.that(ShapedType::isStatic(countElements(extents)), "tensors of at most ",
                    kMaxElements, " elements, but found ", type);
}

static bool checkEncoding(const Checker &check, RankedTensorType type) {
  Attribute encoding = type.getEncoding();
  if (auto extents = dyn_cast_if_present<AffineMapAttr>(encoding))
    return check.count("sizes in an encoding", extents.getValue().getNumResults(), type.getRank());
  if (auto extensions = dyn_cast_if_present<TypeExtensionsAttr>(encoding))
    return check.count("bounds", extensions.getBounds().size(), type.getRank());
  return check.that(!encoding, "tensors with no encoding but bounds, but found ", type);
}

static bool checkQuantizationParameters(const Checker &check, quant::QuantizedType type,
                                        ArrayRef<double> scales, Dims zeroPoints) {
  const llvm::fltSemantics &format = cast<FloatType>(type.getExpressedType()).getFloatSemantics();
  double smallest = APFloat::getSmallest(format).convertToDouble();
  double largest = APFloat::getLargest(format).convertToDouble();
  int64_t low = type.getStorageTypeMin(), high = type.getStorageTypeMax();
  return check.that(llvm::all_of(scales, [&](double s) { return smallest <= s && s <= largest; }),
                    "scales that are positive numbers of the expressed type, but found ", type) &&
         check.that(llvm::all_of(zeroPoints, [&](int64_t z) { return low <= z && z <= high; }),
                    "zero points in [", low, ", ", high, "], but found ", type);
}

static bool checkQuantization(const Checker &check, RankedTensorType type) {
  if (auto whole = dyn_cast<quant::UniformQuantizedType>(type.getElementType()))
    return checkQuantizationParameters(check, whole, whole.getScale(), whole.getZeroPoint());
  auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type.getElementType());
  if (!perAxis)
    return true;
  int64_t axis = perAxis.getQuantizedDimension();
  return check.dimension("the quantized dimension", axis, type.getRank()) &&
         check.extent("the number of scales", perAxis.getScales().size(), type.getDimSize(axis)) &&
         checkQuantizationParameters(check, perAxis, perAxis.getScales(), perAxis.getZeroPoints());
}

static bool checkWellFormed(const Checker &check, TypeRange types) {
  return llvm::all_of(types, [&](Type type) {
    if (auto tuple = dyn_cast<TupleType>(type))
      return checkWellFormed(check, tuple.getTypes());
    auto tensor = dyn_cast<RankedTensorType>(type);
    return !tensor || (checkSize(check, tensor) && checkEncoding(check, tensor) &&
                       checkQuantization(check, tensor));
  });
}

LogicalResult detail::verifyWellFormedTensors(Operation *op) {
  Checker check(op);
  return success(checkWellFormed(check, op->getOperandTypes()) &&
                 checkWellFormed(check, op->getResultTypes()));
}

Speculation::Speculatability detail::speculatabilityByExtents(Operation *op) {
  auto isKnown = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && hasKnownExtents(tensor);
  };
  if (!llvm::all_of(op->getOperandTypes(), isKnown) || !llvm::all_of(op->getResultTypes(), isKnown))
    return Speculation::NotSpeculatable;
  return op->getNumRegions() ? Speculation::RecursivelySpeculatable : Speculation::Speculatable;
}

} // namespace tenon::stablehlo
