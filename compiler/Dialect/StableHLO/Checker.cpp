#include "Dialect/StableHLO/Checker.h"

#include "Dialect/StableHLO/Window.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;

namespace tenon::stablehlo {

static std::string spell(int64_t extent) {
  return ShapedType::isDynamic(extent) ? "?" : std::to_string(extent);
}

void Checker::write(raw_ostream &out, Dims values) {
  out << '[';
  llvm::interleaveComma(llvm::map_range(values, spell), out);
  out << ']';
}

void Checker::write(raw_ostream &out, TypeRange types) {
  out << '(';
  llvm::interleaveComma(types, out);
  out << ')';
}

LogicalResult Checker::report(StringRef message) const {
  return emitOptionalError(location, "'" + op + "' op expects " + message);
}

bool Checker::count(What what, int64_t found, int64_t expected) const {
  return that(found == expected, "the number of ", what, " to be ", expected, ", but found ",
              found);
}

bool Checker::some(What what, size_t found) const {
  return that(found > 0, "at least one ", what, ", but found none");
}

bool Checker::atLeast(What what, Dims values, int64_t least) const {
  return llvm::all_of(values, [&](int64_t value) {
    return that(value >= least, what, " to be at least ", least, ", but found ", value) &&
           that(value <= kMaxElements, what, " to be at most ", kMaxElements, ", but found ",
                value);
  });
}

bool Checker::dimension(What what, int64_t dimension, int64_t rank) const {
  return that(0 <= dimension && dimension < rank, what, " to be in [0, ", rank, "), but found ",
              dimension);
}

bool Checker::dimensions(What what, Dims dimensions, int64_t rank) const {
  llvm::SmallBitVector seen(rank);
  for (int64_t d : dimensions) {
    if (!dimension(what, d, rank) ||
        !that(!seen[d], what, " to be distinct, but found ", d, " twice"))
      return false;
    seen.set(d);
  }
  return true;
}

bool Checker::sorted(What what, Dims values) const {
  return that(llvm::is_sorted(values), what, " to be sorted, but found ", values);
}

bool Checker::extent(What what, int64_t found, int64_t expected) const {
  return that(mayBeEqual(found, expected), what, " to be ", expected, ", but found ", found);
}

bool Checker::divisible(What what, int64_t extent, int64_t divisor) const {
  if (ShapedType::isDynamic(extent) || ShapedType::isDynamic(divisor))
    return true;
  return that(divisor == 0 ? extent == 0 : extent % divisor == 0, what, " to be a multiple of ",
              divisor, ", but found ", extent);
}

bool Checker::shape(What what, Dims found, Dims expected) const {
  return that(succeeded(verifyCompatibleShape(found, expected)), what, " to have shape ", expected,
              ", but found ", found);
}

bool Checker::fits(What what, Dims sizes, Dims extents) const {
  // `?` is the least int64_t, so as a size it fits anything.
  auto isWithin = [](int64_t size, int64_t extent) {
    return ShapedType::isDynamic(extent) || size <= extent;
  };
  return that(sizes.size() == extents.size() && llvm::all_of_zip(sizes, extents, isWithin), what,
              " to fit in shape ", extents, ", but found ", sizes);
}

bool Checker::knownExtents(What what, RankedTensorType type) const {
  return that(hasKnownExtents(type), what, " to have a static shape, but found ", type);
}

bool Checker::element(What what, Type found, Type expected, Match match) const {
  found = getElementTypeOrSelf(found);
  expected = getElementTypeOrSelf(expected);
  return that(elementsMatch(found, expected, match), what, " to have element type ", expected,
              ", but found ", found);
}

bool Checker::type(What what, Type found, Type expected, Match match) const {
  return that(areCompatible(found, expected, match), what, " to have type ", expected,
              ", but found ", found);
}

bool Checker::types(What what, TypeRange found, TypeRange expected) const {
  return that(areCompatible(found, expected), what, " to be ", expected, ", but found ", found);
}

bool Checker::signature(What what, Region &region, TypeRange arguments, TypeRange results) const {
  Block &block = region.front();
  return that(!block.empty() && isa<ReturnOp>(block.back()), what,
              " to end with stablehlo.return, but found ",
              block.empty() ? "no op" : block.back().getName().getStringRef()) &&
         types("the arguments of " + what, block.getArgumentTypes(), arguments) &&
         types("the results of " + what, block.back().getOperandTypes(), results);
}

/// The specification's baseline types keep their storage range, which Match::Baseline ignores
/// because sums and products may mix ranges.
static bool checkStorageRanges(Operation *op) {
  if (isa<AddOp>(op) ||
      !(isElementOp(op) ||
        isa<BatchNormGradOp, BatchNormInferenceOp, BatchNormTrainingOp, CholeskyOp>(op)))
    return true;
  Shape expected;
  return llvm::all_of(llvm::concat<Value>(op->getOperands(), op->getResults()), [&](Value tensor) {
    auto type = dyn_cast<quant::QuantizedType>(elementOf(tensor));
    if (!type)
      return true;
    Shape range = {type.getStorageTypeMin(), type.getStorageTypeMax()};
    if (expected.empty())
      expected = range;
    return Checker(op).that(range == expected, "every tensor to have the storage range ",
                            Dims(expected), ", but found ", Dims(range));
  });
}

/// Only Tenon's own slices and gathers have a `?` among their sizes.
static bool hasRunTimeSizes(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op))
    return ShapedType::isDynamicShape(slice.getLimitIndices());
  if (auto slice = dyn_cast<DynamicSliceOp>(op))
    return ShapedType::isDynamicShape(slice.getSliceSizes());
  auto gather = dyn_cast<GatherOp>(op);
  return gather && ShapedType::isDynamicShape(gather.getSliceSizes());
}

LogicalResult detail::verifyInferredTypes(Operation *op) {
  if (!areRanked(op->getOperandTypes()))
    return success();
  auto inferring = cast<InferTypeOpInterface>(op);
  SmallVector<Type> expected;
  if (failed(inferring.inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                        op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                        op->getRegions(), expected)))
    return failure();
  TypeRange found = op->getResultTypes();
  for (auto [inferred, declared] : llvm::zip(expected, found))
    if (isa<UnrankedTensorType>(declared))
      inferred = UnrankedTensorType::get(cast<TensorType>(inferred).getElementType());
  if (hasRunTimeSizes(op)) {
    auto result = cast<RankedTensorType>(found[0]);
    if (result.getShape() != cast<ShapedType>(expected[0]).getShape() ||
        !isa_and_present<AffineMapAttr>(result.getEncoding()) || result.hasStaticShape())
      return Checker(op).expects("sizes that are known, or stated by the result's type");
  }
  if (inferring.isCompatibleReturnTypes(expected, found))
    return success(checkStorageRanges(op));
  if (expected.size() == 1 && found.size() == 1)
    return Checker(op).expects("the result to have type ", expected[0], ", but found ", found[0]);
  return Checker(op).expects("the results to be ", TypeRange(expected), ", but found ", found);
}

FailureOr<Shape> inferSameShape(const Checker &check, Checker::What what, ValueRange values) {
  if (!check.some(what, values.size()))
    return failure();
  Shape shape(shapeOf(values.front()));
  for (Value value : values.drop_front()) {
    if (!check.shape("every " + what, shapeOf(value), shape))
      return failure();
    for (auto [known, extent] : llvm::zip_equal(shape, shapeOf(value)))
      known = moreSpecific(known, extent);
  }
  return shape;
}

Inferred inferSameType(const Checker &check, ValueRange operands) {
  FailureOr<Shape> shape = inferSameShape(check, "operand", operands);
  if (failed(shape))
    return failure();
  Type element = elementOf(operands.front());
  Attribute encoding;
  for (Value operand : operands) {
    if (!check.element("every operand", operand.getType(), element, Match::Baseline))
      return failure();
    if (!encoding && shapeOf(operand) == Dims(*shape))
      encoding = typeOf(operand).getEncoding();
  }
  if (!encoding || ShapedType::isStaticShape(*shape))
    return RankedTensorType::get(*shape, element);
  return RankedTensorType::get(*shape, element, encoding);
}

Inferred inferPredicate(const Checker &check, ValueRange operands) {
  Inferred common = inferSameType(check, operands);
  if (!common)
    return failure();
  return cast<RankedTensorType>((*common)[0]).clone(IntegerType::get(check.getContext(), 1));
}

Inferred inferAccumulators(const Checker &check, Checker::What what, Region &region,
                           TypeRange seeds) {
  if (region.empty())
    return Inferred::Types(seeds);
  if (!check.count("arguments of " + what, region.getNumArguments(), 2 * seeds.size()))
    return failure();
  Inferred::Types accumulators;
  for (auto [seed, argument] : llvm::zip_first(seeds, region.getArgumentTypes())) {
    Type narrow = getElementTypeOrSelf(seed), wide = getElementTypeOrSelf(argument);
    if (!check.that(isPromotable(narrow, wide), what, " to work on ", narrow,
                    " or a wider type of its kind, but found ", argument))
      return failure();
    accumulators.push_back(cast<RankedTensorType>(seed).clone(wide));
  }
  Inferred::Types arguments = accumulators;
  arguments.append(accumulators);
  if (!check.signature(what, region, arguments, accumulators))
    return failure();
  return accumulators;
}

/// The extent that `count` elements span when they lie `step` apart. It cannot overflow.
static __int128_t span(int64_t count, int64_t step) {
  return count == 0 ? 0 : __int128_t(count - 1) * step + 1;
}

static bool checkSpan(const Checker &check, Checker::What what, __int128_t extent) {
  return check.that(extent <= kMaxElements, what, " to have at most ", kMaxElements,
                    " elements along a dimension, but found more");
}

FailureOr<Shape> padShape(const Checker &check, Dims input, Dims low, Dims high, Dims interior) {
  if (!check.count("low edge paddings", low.size(), input.size()) ||
      !check.count("high edge paddings", high.size(), input.size()) ||
      !check.count("interior paddings", interior.size(), input.size()) ||
      !check.atLeast("edge padding", join(low, high), -kMaxElements) ||
      !check.atLeast("interior padding", interior, 0))
    return failure();
  Shape shape(input);
  for (auto [d, extent] : llvm::enumerate(shape)) {
    if (ShapedType::isDynamic(extent))
      continue;
    __int128_t spread = span(extent, interior[d] + 1);
    if (!checkSpan(check, "the padded operand", spread))
      return failure();
    extent = low[d] + static_cast<int64_t>(spread) + high[d];
    if (!check.atLeast("the padded size", extent, 0))
      return failure();
  }
  return shape;
}

FailureOr<Shape> countWindows(const Checker &check, Dims input, Dims sizes, Window::List strides,
                              Window::List baseDilations, Window::List dilations,
                              DenseIntElementsAttr padding) {
  int64_t rank = input.size();
  auto checkSteps = [&](StringRef what, Window::List steps) {
    return !steps || (check.count(what, steps->size(), rank) && check.atLeast(what, *steps, 1));
  };
  auto checkPadding = [&] {
    return check.shape("padding", padding.getType().getShape(), {rank, 2}) &&
           check.atLeast("padding", readIntegers(padding), -kMaxElements);
  };
  Shape staticSizes = llvm::filter_to_vector<6>(sizes, ShapedType::isStatic);
  if (!check.count("window dimensions", sizes.size(), rank) ||
      !check.atLeast("window dimensions", staticSizes, 1) ||
      !checkSteps("window strides", strides) || !checkSteps("input dilations", baseDilations) ||
      !checkSteps("window dilations", dilations) ||
      (padding && !(rank == 0 && padding.empty()) && !checkPadding()))
    return failure();

  auto checkDilated = [&](StringRef what, int64_t count, int64_t step) {
    return ShapedType::isDynamic(count) || checkSpan(check, what, span(count, step));
  };
  Window window(sizes, strides, baseDilations, dilations, padding);
  Shape counts;
  for (auto [axis, extent] : llvm::zip_equal(window.axes, input)) {
    if (!checkDilated("the dilated input", extent, axis.baseDilation) ||
        !checkDilated("the dilated window", axis.size, axis.dilation))
      return failure();
    bool isStatic = ShapedType::isStatic(extent) && ShapedType::isStatic(axis.size);
    counts.push_back(isStatic ? axis.countPlaces(extent) : ShapedType::kDynamic);
  }
  return counts;
}

} // namespace tenon::stablehlo
