// A convolution of a padded input is a product: its rows are the batch and the output's pixels,
// its depth is the window and the input's features, and its groups are the product's batch.
//
// With a dilated input, each output pixel meets real elements under only some of the filter's
// taps, in a pattern that repeats. Each phase of that pattern is a dense convolution.
#include "Targets/Cpu/Contraction/Convolution.h"

#include "Core/Ops/Steering.h"
#include "Dialect/StableHLO/Window.h"
#include "Targets/Cpu/Contraction/Pack.h"
#include "Targets/Cpu/Contraction/Winograd.h"

#include <numeric>

using namespace mlir;

namespace tenon::contraction {
namespace {

/// Each phase has code of its own.
constexpr int64_t kMaxPhases = 64;
/// The padded input may have this many times the elements of the operands and the result.
constexpr double kMaxPaddedRatio = 8;
/// Winograd's time as a part of the direct sums'. The estimate is rough, so it must be clearly
/// less.
constexpr double kMaxWinogradShare = 0.8;

constexpr Reason kOutOfProportion{
    Reason::Tiles, "out-of-proportion",
    "the padding or the dilation of the input is far larger than the data"};

// Why a convolution keeps its direct sums.
constexpr Reason kOtherWindow{Reason::Winograd, "other-window",
                              "that needs a 3x3 window without strides, dilations or groups"};
constexpr Reason kExactSums{Reason::Winograd, "precision",
                            "that needs sums in f32 at the default precision"};
constexpr Reason kDynamicImage{Reason::Winograd, "dynamic-image",
                               "that needs a static height, width and number of features"};
constexpr Reason kOddFeatures{
    Reason::Winograd, "odd-features",
    "the input features must fill whole vectors, and the output features pairs of vectors"};
constexpr Reason kSmallImage{Reason::Winograd, "small-image",
                             "there are too few pixels or features to repay the transforms"};

/// One axis of the window, with the dimension that it is of each tensor.
struct SpatialAxis : stablehlo::Window::Axis {
  int64_t inputDimension, filterDimension, outputDimension;

  int64_t getPhases() const { return baseDilation / std::gcd(stride, baseDilation); }
  int64_t getTapStep() const { return baseDilation / std::gcd(dilation, baseDilation); }
  std::optional<int64_t> findFirstTap(int64_t phase) const {
    for (int64_t tap = 0; tap < getTapStep(); ++tap)
      if (locate(phase, tap) % baseDilation == 0)
        return tap;
    return std::nullopt;
  }
  /// The padding in elements of the undilated input.
  PaddedCopy::Dimension getPadding() const {
    return {inputDimension, std::max<int64_t>(low, 0) / baseDilation,
            llvm::divideCeilSigned(std::max<int64_t>(high, 0), baseDilation)};
  }
};

SmallVector<SpatialAxis> getWindows(stablehlo::ConvolutionOp op) {
  auto numbers = op.getDimensionNumbers();
  SmallVector<SpatialAxis> windows;
  stablehlo::Window whole = stablehlo::Window::of(op);
  for (auto [axis, input, filter, output] :
       llvm::zip_equal(whole.axes, numbers.getInputSpatialDimensions(),
                       numbers.getKernelSpatialDimensions(), numbers.getOutputSpatialDimensions()))
    windows.push_back({axis, input, filter, output});
  return windows;
}

class ConvolutionEmitter {
public:
  ConvolutionEmitter(Evaluator &b, const Stage &stage, stablehlo::ConvolutionOp op, Type element)
      : b(b), stage(stage), op(op), numbers(op.getDimensionNumbers()), element(element),
        windows(getWindows(op)), inputShape(b.indices.shapeOf(op.getLhs())),
        filterShape(b.indices.shapeOf(op.getRhs())), outputShape(b.indices.shapeOf(op.getResult())),
        groups(op.getFeatureGroupCount() * op.getBatchGroupCount()),
        groupedDimension(op.getBatchGroupCount() > 1 ? numbers.getInputBatchDimension()
                                                     : numbers.getInputFeatureDimension()),
        isDepthwise(hasNarrowGroups() && !TileSizes::of(op)) {}

  bool isProportionate() const {
    double phases = 1, size = estimate(product(inputShape)), padded = size;
    for (const SpatialAxis &window : windows) {
      if (window.baseDilation > kMaxPhases)
        return false;
      phases *= window.getPhases();
      PaddedCopy::Dimension padding = window.getPadding();
      padded *= 1 + (double(padding.low) + padding.high) / estimate(inputShape[padding.number]);
    }
    return phases <= kMaxPhases &&
           padded <= kMaxPaddedRatio *
                         (size + estimate(product(outputShape)) + estimate(product(filterShape)));
  }

  void emit() {
    if (const Reason *reason = TileSizes::of(op) ? nullptr : chooseWinograd())
      b.decline(*reason);
    copyFilter();
    copyInput();
    b.note("padded-input", inputCopy.has_value());
    SmallVector<int64_t> phase(windows.size());
    emitPhases(phase, 0);
  }

private:
  /// Whether a vector of output features spans several groups, whose inputs lie close together.
  bool hasNarrowGroups() const {
    int64_t width = b.target.vectorBytes / getBytes(element);
    auto inputs = floorDiv(inputShape[groupedDimension], groups).getConstant();
    auto outputs = floorDiv(outputShape[numbers.getOutputFeatureDimension()], groups).getConstant();
    return groups > 1 && inputs && outputs && *outputs < width && width % *outputs == 0 &&
           *inputs <= 4 * *outputs;
  }

  /// The distance in memory between neighbours along each dimension, as far as it is known.
  SmallVector<int64_t> findStrides(Value tensor) const {
    Indices index = b.indices.counters(b.indices.shapeOf(tensor));
    Index offset = Operand::of(b, tensor, index).offset;
    return llvm::map_to_vector(index, [&](const Index &variable) {
      constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
      return variable.getConstant() ? kFar : offset.getStride(variable).value_or(kFar);
    });
  }

  bool isPadded() const {
    return llvm::any_of(windows, [](const SpatialAxis &window) {
      return window.getPadding().low != 0 || window.getPadding().high != 0;
    });
  }

  /// Whether emitDepthwise can tell the padding from the input by itself.
  bool canBoundInput() const {
    Operand input = Operand::of(b, op->getOperand(0), b.indices.counters(inputShape));
    Index depth = filterShape[numbers.getKernelInputFeatureDimension()];
    for (const SpatialAxis &window : windows)
      depth = depth * filterShape[window.filterDimension];
    // An offset with no division in it holds outside the input as well.
    bool isLinear = true;
    input.offset.walk([&](const Atom &atom) {
      isLinear &=
          atom.kind == Atom::Variable || atom.kind == Atom::Symbol || atom.kind == Atom::Product;
    });
    return input.pointer && isLinear && input.element == element &&
           inputShape[groupedDimension] == groups &&
           outputShape[numbers.getOutputFeatureDimension()] == groups &&
           depth.getConstant().value_or(kMaxUnrolledDepth + 1) <= kMaxUnrolledDepth;
  }

  /// The dimensions of `tensor` as they lie in memory, but for `innermost`.
  SmallVector<PaddedCopy::Dimension> orderOf(Value tensor, std::optional<int64_t> innermost) const {
    SmallVector<int64_t> strides = findStrides(tensor);
    if (innermost)
      strides[*innermost] = std::numeric_limits<int64_t>::min();
    SmallVector<PaddedCopy::Dimension> order;
    for (int64_t number : llvm::seq<int64_t>(strides.size()))
      order.push_back({number});
    llvm::sort(order, [&](auto x, auto y) {
      return std::pair(strides[y.number], x.number) < std::pair(strides[x.number], y.number);
    });
    return order;
  }

  /// Winograd's algorithm rounds differently, which only the default precision allows.
  bool mayRoundDifferently() {
    std::optional<ArrayAttr> precisions = op.getPrecisionConfig();
    return element.isF32() && (!precisions || llvm::all_of(*precisions, [](Attribute precision) {
             return cast<stablehlo::PrecisionAttr>(precision).getValue() ==
                    stablehlo::Precision::DEFAULT;
           }));
  }

  /// Returns why not, or null.
  const Reason *chooseWinograd() {
    int64_t previous = numbers.getOutputBatchDimension();
    for (const SpatialAxis &window : windows)
      if (filterShape[window.filterDimension] != 3 || window.stride != 1 ||
          window.baseDilation != 1 || window.dilation != 1 || window.high < 0 ||
          std::exchange(previous, window.outputDimension) > window.outputDimension)
        return &kOtherWindow;
    if (windows.size() != 2 || groups != 1)
      return &kOtherWindow;
    if (!mayRoundDifferently())
      return &kExactSums;
    auto height = outputShape[windows[0].outputDimension].getConstant();
    auto width = outputShape[windows[1].outputDimension].getConstant();
    auto inputs = filterShape[numbers.getKernelInputFeatureDimension()].getConstant();
    auto outputs = filterShape[numbers.getKernelOutputFeatureDimension()].getConstant();
    if (!height || !width || !inputs || !outputs)
      return &kDynamicImage;
    double best = kMaxWinogradShare;
    for (int64_t side : {WinogradShape::kLocalSide, WinogradShape::kInexactSide}) {
      WinogradShape shape{
          side, outputShape[numbers.getOutputBatchDimension()], *height, *width, *inputs, *outputs};
      if (!shape.fillsVectors(b.target.vectorBytes / getBytes(element)))
        return &kOddFeatures;
      double share = shape.estimateShare();
      if (share < best && (side == WinogradShape::kLocalSide || stage.inexactConvolutions)) {
        best = share;
        winograd = shape;
      }
    }
    if (!winograd)
      return &kSmallImage;
    windows[0].high += llvm::offsetToAlignment(*height, llvm::Align(winograd->side));
    windows[1].high += llvm::offsetToAlignment(*width, llvm::Align(winograd->side));
    return nullptr;
  }

  bool liesInPanels(int64_t outputs) {
    Axes columns;
    Indices index = b.indices.counters(filterShape);
    index[outputs] = columns.add(b.indices, filterShape[outputs]);
    return columns
        .findPanelStride(b.indices, Operand::of(b, op.getRhs(), index).offset,
                         kCacheLine / getBytes(element))
        .has_value();
  }

  /// Packing reads a filter well along either kind of feature. The other forms need the outputs.
  void copyFilter() {
    SmallVector<int64_t> strides = findStrides(op.getRhs());
    int64_t outputs = numbers.getKernelOutputFeatureDimension();
    bool isPacked = !isDepthwise && !winograd;
    if (strides[outputs] != 1 && filterShape[outputs] != 1 && !liesInPanels(outputs) &&
        !(isPacked && strides[numbers.getKernelInputFeatureDimension()] == 1))
      filterCopy.emplace(b, op.getRhs(), orderOf(op.getRhs(), outputs), element);
  }

  void copyInput() {
    SmallVector<int64_t> strides = findStrides(op.getLhs());
    bool fits = isDepthwise ? strides[groupedDimension] == 1 && (!isPadded() || canBoundInput())
                            : !isPadded();
    if (fits && !winograd)
      return;
    // Tiles want long runs, which features give and windows do not.
    bool keepsOrder = !isDepthwise && !winograd && strides[numbers.getInputBatchDimension()] == 1;
    std::optional<int64_t> innermost =
        isDepthwise ? groupedDimension : numbers.getInputFeatureDimension();
    auto order = orderOf(op.getLhs(), keepsOrder ? std::nullopt : innermost);
    for (PaddedCopy::Dimension &dimension : order)
      for (const SpatialAxis &window : windows)
        if (window.inputDimension == dimension.number)
          dimension = window.getPadding();
    inputCopy.emplace(b, op.getLhs(), order, element);
  }

  void emitPhases(MutableArrayRef<int64_t> phase, size_t next) {
    if (next == windows.size())
      return emitPhase(phase);
    int64_t pixels = outputShape[windows[next].outputDimension].getRange().max;
    for (phase[next] = 0; phase[next] < std::min(windows[next].getPhases(), pixels); ++phase[next])
      emitPhases(phase, next + 1);
  }

  /// Adds the rows, in the order of the output, and returns the output's index without features.
  Indices addRows(Product &p, ArrayRef<int64_t> phase) const {
    Indices extents = outputShape, index(extents.size());
    for (auto [window, first] : llvm::zip_equal(windows, phase))
      extents[window.outputDimension] =
          ceilDiv(extents[window.outputDimension] - first, window.getPhases());
    for (int64_t number : llvm::seq<int64_t>(extents.size()))
      if (number != numbers.getOutputFeatureDimension())
        index[number] = p.rows.add(b.indices, extents[number]);
    return index;
  }

  void emitPhase(ArrayRef<int64_t> phase) {
    Product p(b, stage, op.getResult(), element);
    Indices output = addRows(p, phase), input(output.size()), filter(output.size()), bounds;
    for (auto [window, first] : llvm::zip_equal(windows, phase)) {
      Index taps = filterShape[window.filterDimension], pixel = output[window.outputDimension];
      std::optional<int64_t> firstTap = window.findFirstTap(first);
      int64_t step = window.getTapStep(), dilation = window.baseDilation;
      Index tap = p.depth.add(b.indices, firstTap ? ceilDiv(taps - *firstTap, step) : 0);
      Index source = pixel * (window.getPhases() * window.stride / dilation) +
                     tap * (step * window.dilation / dilation) +
                     window.locate(first, firstTap.value_or(0)) / dilation;
      tap = tap * step + firstTap.value_or(0);
      input[window.inputDimension] = source;
      filter[window.filterDimension] = window.isReversed ? taps - 1 - tap : tap;
      output[window.outputDimension] = pixel * window.getPhases() + first;
      if (!inputCopy && window.getPadding().low != 0)
        bounds.push_back(source);
      if (!inputCopy && window.getPadding().high != 0)
        bounds.push_back(inputShape[window.inputDimension] - 1 - source);
    }

    Index features = outputShape[numbers.getOutputFeatureDimension()];
    Index outputs = floorDiv(features, groups), group, feature;
    if (isDepthwise) {
      feature = p.batch.add(b.indices, features);
      group = floorDiv(feature, outputs);
    } else {
      group = p.batch.add(b.indices, groups);
      feature = group * outputs + p.columns.add(b.indices, outputs);
    }
    output[numbers.getOutputFeatureDimension()] = feature;
    filter[numbers.getKernelOutputFeatureDimension()] = feature;
    input[numbers.getInputFeatureDimension()] = filter[numbers.getKernelInputFeatureDimension()] =
        p.depth.add(b.indices, filterShape[numbers.getKernelInputFeatureDimension()]);
    input[numbers.getInputBatchDimension()] = output[numbers.getOutputBatchDimension()];
    input[groupedDimension] =
        input[groupedDimension] + group * floorDiv(inputShape[groupedDimension], groups);

    p.lhs = inputCopy ? inputCopy->at(input) : Operand::of(b, op.getLhs(), input);
    p.rhs = filterCopy ? filterCopy->at(filter) : Operand::of(b, op.getRhs(), filter);
    p.setResultIndex(output);
    if (winograd)
      return emitWinograd(p, *winograd);
    if (!isDepthwise)
      return emitProduct(p);
    p.depth.sortBy(p.lhs.offset);
    emitDepthwise(p, bounds);
  }

  Evaluator &b;
  const Stage &stage;
  stablehlo::ConvolutionOp op;
  stablehlo::ConvDimensionNumbersAttr numbers;
  Type element;
  SmallVector<SpatialAxis> windows;
  Indices inputShape, filterShape, outputShape;
  int64_t groups;
  /// The dimension of the input that the groups divide.
  int64_t groupedDimension;
  bool isDepthwise;
  std::optional<WinogradShape> winograd;
  std::optional<PaddedCopy> inputCopy, filterCopy;
};

} // namespace

LogicalResult emitConvolution(Evaluator &b, const Stage &stage, stablehlo::ConvolutionOp op,
                              Type element) {
  ConvolutionEmitter emitter(b, stage, op, element);
  if (!emitter.isProportionate()) {
    b.decline(kOutOfProportion, /*isSlow=*/true);
    return failure();
  }
  emitter.emit();
  return success();
}

} // namespace tenon::contraction
