// A convolution of a padded input is a product: its rows are the batch and the output's pixels,
// its depth is the window and the input's features, and its groups are the product's batch.
//
// With a dilated input, each output pixel meets real elements under only some of the filter's
// taps, in a pattern that repeats. Each phase of that pattern is a dense convolution, and phases of
// one shape are a batch.
#include "Targets/Cpu/Contraction/Convolution.h"

#include "Core/Ops/Steering.h"
#include "Dialect/StableHLO/Window.h"
#include "Targets/Cpu/Contraction/Depthwise.h"
#include "Targets/Cpu/Contraction/Narrow.h"
#include "Targets/Cpu/Contraction/PaddedCopy.h"
#include "Targets/Cpu/Contraction/Winograd.h"

#include <numeric>

using namespace mlir;

namespace tenon::contraction {
namespace {

/// Each batch of phases has code of its own. Finding them takes a step for each phase.
constexpr int64_t kMaxBatches = 64, kMaxPhases = 1 << 16;
/// With fewer pixels, a product's tiles do better on few output features.
constexpr double kMinNarrowPixels = 16;
/// A depthwise convolution has too few sums in flight on a shorter line.
constexpr double kMinLine = 4;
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
constexpr Reason kDynamicFeatures{Reason::Winograd, "dynamic-features",
                                  "that needs static numbers of features"};
constexpr Reason kSmallImage{Reason::Winograd, "small-image",
                             "there are too few pixels or features to repay the transforms"};

/// Consecutive phases, which may wrap around, with equally many taps and pixels.
struct Phases {
  int64_t first, count;
  Index taps, pixels;
};

/// One axis of the window, with the dimension that it is of each tensor.
struct SpatialAxis : stablehlo::Window::Axis {
  int64_t inputDimension, filterDimension, outputDimension;

  int64_t getPhases() const { return baseDilation / std::gcd(stride, baseDilation); }
  int64_t getTapStep() const { return baseDilation / std::gcd(dilation, baseDilation); }
  /// The distance in the input between the neighbouring pixels of a phase.
  int64_t getPixelStep() const { return getPhases() * stride / baseDilation; }
  /// Whether the first tap is a formula in the phase, so that phases can share their code.
  bool hasRegularPhases() const { return dilation == 1; }
  /// `phase` is a constant unless the phases are regular.
  std::optional<Index> findFirstTap(const Index &phase) const {
    if (hasRegularPhases())
      return mod(low - phase * stride, baseDilation);
    for (int64_t tap = 0; tap < getTapStep(); ++tap)
      if (locate(*phase.getConstant(), tap) % baseDilation == 0)
        return tap;
    return std::nullopt;
  }
  /// Stops once there are too many batches.
  SmallVector<Phases> batchPhases(const Index &taps, const Index &pixels) const {
    auto isLike = [&](const Phases &x, const Phases &y) {
      return hasRegularPhases() && x.taps == y.taps && x.pixels == y.pixels;
    };
    SmallVector<Phases> batches;
    int64_t count = std::min(getPhases(), pixels.getRange().max);
    for (int64_t phase = 0; phase < count && batches.size() <= kMaxBatches; ++phase) {
      std::optional<Index> first = findFirstTap(phase);
      Phases own{phase, 1, first ? ceilDiv(taps - *first, getTapStep()) : 0,
                 ceilDiv(pixels - phase, getPhases())};
      if (!batches.empty() && isLike(batches.back(), own))
        ++batches.back().count;
      else
        batches.push_back(own);
    }
    if (batches.size() > 1 && batches.size() <= kMaxBatches && count == getPhases() &&
        isLike(batches.front(), batches.back())) {
      batches.back().count += batches.front().count;
      batches.erase(batches.begin());
    }
    return batches;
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
        isDepthwise(hasNarrowGroups() && !TileSizes::of(op)), line(findLine()) {}

  /// Fails if the work or the code would be out of proportion.
  LogicalResult plan() {
    double count = 1, size = estimate(product(inputShape)), padded = size;
    for (const SpatialAxis &window : windows) {
      if (window.baseDilation > (window.hasRegularPhases() ? kMaxPhases : kMaxBatches))
        return failure();
      batches.push_back(window.batchPhases(filterShape[window.filterDimension],
                                           outputShape[window.outputDimension]));
      count *= batches.back().size();
      PaddedCopy::Dimension padding = window.getPadding();
      padded *= 1 + (double(padding.low) + padding.high) / estimate(inputShape[padding.number]);
    }
    double data = size + estimate(product(outputShape)) + estimate(product(filterShape));
    return success(count <= kMaxBatches && padded <= kMaxPaddedRatio * data);
  }

  void emit() {
    if (!TileSizes::of(op)) {
      chooseNarrowForm();
      if (const Reason *reason = windows.size() == 2 ? chooseWinograd() : nullptr)
        b.decline(*reason);
    }
    copyFilter();
    copyInput();
    b.note("padded-input", inputCopy.has_value());
    emitBatches({});
  }

private:
  int64_t getLanes() const { return b.target.vectorBytes / getBytes(element); }

  /// Whether a vector of output features spans several groups, whose inputs lie close together.
  bool hasNarrowGroups() const {
    int64_t width = getLanes();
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

  /// Whether the input is in memory as the sums' type, at an offset that holds outside it as well.
  bool isInputPlain() const {
    Operand input = Operand::of(b, op->getOperand(0), b.indices.counters(inputShape));
    bool isLinear = true;
    input.offset.walk([&](const Atom &atom) {
      isLinear &=
          atom.kind == Atom::Variable || atom.kind == Atom::Symbol || atom.kind == Atom::Product;
    });
    return input.pointer && isLinear && input.element == element;
  }

  Index getDepth() const {
    Index depth = filterShape[numbers.getKernelInputFeatureDimension()];
    for (const SpatialAxis &window : windows)
      depth = depth * filterShape[window.filterDimension];
    return depth;
  }

  /// Whether emitDepthwise can tell the padding from the input by itself.
  bool canBoundInput() const {
    return isInputPlain() && inputShape[groupedDimension] == groups &&
           outputShape[numbers.getOutputFeatureDimension()] == groups &&
           getDepth().getConstant().value_or(kMaxUnrolledDepth + 1) <= kMaxUnrolledDepth;
  }

  /// The innermost dimension of the output, but for its features, that has several pixels.
  SpatialAxis findLine() const {
    SpatialAxis found{{}, numbers.getInputBatchDimension(), 0, numbers.getOutputBatchDimension()};
    for (const SpatialAxis &window : windows)
      if (outputShape[window.outputDimension] != 1 &&
          (window.outputDimension > found.outputDimension ||
           outputShape[found.outputDimension] == 1))
        found = window;
    return found;
  }

  void chooseNarrowForm() {
    Index features = outputShape[numbers.getOutputFeatureDimension()];
    std::optional<int64_t> outputs = floorDiv(features, groups).getConstant();
    if (isDepthwise || !outputs || !NarrowShape::suits(*outputs, getLanes()) ||
        !getDepth().getConstant())
      return;
    // With short lines, as in a filter's gradient, a product's vectors run along a contiguous
    // batch.
    SmallVector<int64_t> strides = findStrides(op.getLhs());
    int64_t batch = numbers.getInputBatchDimension();
    if (strides[batch] == 1 && estimate(inputShape[batch]) >= getLanes() &&
        (line.inputDimension == batch || estimate(outputShape[line.outputDimension]) < getLanes()))
      return;

    int64_t inputs = *filterShape[numbers.getKernelInputFeatureDimension()].getConstant();
    int64_t depth = inputs, run = inputs, innermost = -1;
    double all = estimate(product(outputShape)) / estimate(features), pixels = all;
    for (const SpatialAxis &window : windows) {
      int64_t taps = llvm::divideCeilSigned(*filterShape[window.filterDimension].getConstant(),
                                            window.getTapStep());
      depth *= taps;
      pixels /= window.getPhases();
      if (window.inputDimension > innermost) {
        innermost = window.inputDimension;
        bool areAdjacent =
            window.dilation == 1 && groups == 1 && strides[batch] >= strides[window.inputDimension];
        run = areAdjacent ? inputs * taps : inputs;
      }
    }
    if (pixels < kMinNarrowPixels)
      return;
    double elements = estimate(product(inputShape)) / groups / all;
    bool hasFeaturesLast = inputs == 1 || strides[numbers.getInputFeatureDimension()] == 1;
    double length = std::ceil(estimate(outputShape[line.outputDimension]) / line.getPhases());
    narrow = NarrowShape{getLanes(),
                         *outputs,
                         depth,
                         run,
                         line.getPixelStep(),
                         length,
                         pixels,
                         hasFeaturesLast ? 0 : elements,
                         strides[line.inputDimension] == 1 ? 0 : elements}
                 .chooseForm();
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
    return element.isF32() && hasDefaultPrecision(op.getPrecisionConfigAttr());
  }

  /// Returns why not, or null.
  const Reason *chooseWinograd() {
    int64_t previous = numbers.getOutputBatchDimension();
    for (const SpatialAxis &window : windows)
      if (filterShape[window.filterDimension] != 3 || window.stride != 1 ||
          window.baseDilation != 1 || window.dilation != 1 ||
          std::exchange(previous, window.outputDimension) > window.outputDimension)
        return &kOtherWindow;
    if (groups != 1)
      return &kOtherWindow;
    if (!mayRoundDifferently())
      return &kExactSums;
    auto inputs = filterShape[numbers.getKernelInputFeatureDimension()].getConstant();
    auto outputs = filterShape[numbers.getKernelOutputFeatureDimension()].getConstant();
    if (!inputs || !outputs)
      return &kDynamicFeatures;
    double best = narrow ? 0 : kMaxWinogradShare;
    for (int64_t side : {WinogradShape::kLocalSide, WinogradShape::kInexactSide}) {
      WinogradShape shape{side,
                          outputShape[numbers.getOutputBatchDimension()],
                          outputShape[windows[0].outputDimension],
                          outputShape[windows[1].outputDimension],
                          *inputs,
                          *outputs};
      double share = shape.estimateShare(getLanes());
      if (share < best && (side == WinogradShape::kLocalSide || stage.inexactConvolutions)) {
        best = share;
        winograd = shape;
      }
    }
    return winograd ? nullptr : &kSmallImage;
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
    bool isPacked = !isDepthwise && !winograd && !narrow;
    // These read one weight at a time.
    if (narrow && narrow != NarrowForm::Outputs)
      return;
    if (strides[outputs] != 1 && filterShape[outputs] != 1 && !liesInPanels(outputs) &&
        !(isPacked && strides[numbers.getKernelInputFeatureDimension()] == 1))
      filterCopy.emplace(b, op.getRhs(), orderOf(op.getRhs(), outputs), element);
  }

  /// The dimension of the input that must be contiguous, if one must.
  std::optional<int64_t> findVectorDimension() const {
    if (isDepthwise)
      return groupedDimension;
    if (narrow == NarrowForm::Line)
      return line.inputDimension;
    if (winograd || narrow == NarrowForm::Depth)
      return numbers.getInputFeatureDimension();
    return std::nullopt;
  }

  /// Vectors along a line of run-time length may pass its end.
  bool readsPastLines() const {
    return narrow == NarrowForm::Line && !outputShape[line.outputDimension].getConstant();
  }

  bool canReadInputInPlace(ArrayRef<int64_t> strides) const {
    std::optional<int64_t> vectors = findVectorDimension();
    if (vectors && strides[*vectors] != 1 && (isDepthwise || inputShape[*vectors] != 1))
      return false;
    if (winograd)
      return isInputPlain();
    if (narrow)
      return isInputPlain() && !isPadded() && !readsPastLines();
    return !isPadded() || (isDepthwise && canBoundInput());
  }

  void copyInput() {
    SmallVector<int64_t> strides = findStrides(op.getLhs());
    if (canReadInputInPlace(strides))
      return;
    // Tiles want long runs, which features give and windows do not.
    std::optional<int64_t> innermost = findVectorDimension();
    if (!innermost && !narrow && strides[numbers.getInputBatchDimension()] != 1)
      innermost = numbers.getInputFeatureDimension();
    if (innermost && inputShape[*innermost] == 1)
      innermost.reset();
    auto order = orderOf(op.getLhs(), innermost);
    for (PaddedCopy::Dimension &dimension : order) {
      for (const SpatialAxis &window : windows)
        if (window.inputDimension == dimension.number && !winograd)
          dimension = window.getPadding();
      if (readsPastLines() && dimension.number == line.inputDimension)
        dimension.high += getLanes() * line.getPixelStep();
    }
    inputCopy.emplace(b, op.getLhs(), order, element);
  }

  Operand readInput(ArrayRef<Index> index) {
    return inputCopy ? inputCopy->at(index) : Operand::of(b, op.getLhs(), index);
  }

  void emitWithWinograd(const Product &p) {
    const SpatialAxis &down = windows[0], &across = windows[1];
    auto locate = [&](const Index &image, const Index &y, const Index &x) {
      Indices index(inputShape.size());
      index[numbers.getInputBatchDimension()] = image;
      index[down.inputDimension] = y;
      index[across.inputDimension] = x;
      return readInput(index).offset;
    };
    emitWinograd(p, *winograd,
                 {p.lhs.pointer, locate, inputShape[down.inputDimension],
                  inputShape[across.inputDimension], down.low, across.low});
  }

  /// `chosen` has a batch of phases for each of the first axes.
  void emitBatches(SmallVector<Phases> chosen) {
    if (chosen.size() == windows.size())
      return emitBatch(chosen);
    ArrayRef<Phases> choices = batches[chosen.size()];
    chosen.emplace_back();
    for (const Phases &phases : choices) {
      chosen.back() = phases;
      emitBatches(chosen);
    }
  }

  /// Adds the rows, in the order of the output, and returns the output's index without features.
  /// With `lines`, only the pixels of one line are rows.
  Indices addRows(Product &p, ArrayRef<Phases> phases, Axes *lines) const {
    Indices extents = outputShape, index(extents.size());
    for (auto [window, own] : llvm::zip_equal(windows, phases))
      extents[window.outputDimension] = own.pixels;
    for (int64_t number : llvm::seq<int64_t>(extents.size()))
      if (number != numbers.getOutputFeatureDimension())
        index[number] = (lines && number != line.outputDimension ? *lines : p.rows)
                            .add(b.indices, extents[number]);
    return index;
  }

  /// Whether the pixels of these phases are taken line by line.
  bool takesLines(ArrayRef<Phases> phases) const {
    if (llvm::any_of(phases, [](const Phases &own) { return own.taps == 0; }))
      return false;
    return isDepthwise ? getDepth().getConstant().value_or(0) > kMaxUnrolledDepth &&
                             estimate(outputShape[line.outputDimension]) >= kMinLine
                       : narrow.has_value();
  }

  void emitBatch(ArrayRef<Phases> phases) {
    Product p(b, stage, op.getResult(), element);
    bool hasLines = takesLines(phases);
    Axes lines;
    Indices output = addRows(p, phases, hasLines ? &lines : nullptr);
    Indices input(output.size()), filter(output.size()), bounds;
    for (auto [window, own] : llvm::zip_equal(windows, phases)) {
      Index phase = (!isDepthwise ? p.batch : hasLines ? lines : p.rows).add(b.indices, own.count);
      phase = mod(phase + own.first, window.getPhases());
      Index taps = filterShape[window.filterDimension], pixel = output[window.outputDimension];
      Index firstTap = window.findFirstTap(phase).value_or(0);
      int64_t step = window.getTapStep(), dilation = window.baseDilation;
      Index tap = p.depth.add(b.indices, own.taps);
      Index source = pixel * window.getPixelStep() + tap * (step * window.dilation / dilation) +
                     floorDiv(window.locate(phase, firstTap), dilation);
      tap = tap * step + firstTap;
      input[window.inputDimension] = source;
      filter[window.filterDimension] = window.isReversed ? taps - 1 - tap : tap;
      output[window.outputDimension] = pixel * window.getPhases() + phase;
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

    p.lhs = readInput(input);
    p.rhs = filterCopy ? filterCopy->at(filter) : Operand::of(b, op.getRhs(), filter);
    p.setResultIndex(output);
    if (winograd)
      return emitWithWinograd(p);
    if (!isDepthwise)
      return hasLines ? emitNarrow(p, lines, *narrow) : emitProduct(p);
    p.depth.sortBy(p.lhs.offset);
    hasLines ? emitDepthwiseLines(p, lines) : emitDepthwise(p, bounds);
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
  /// The dimension that lines of pixels run along: one of the window, or the batch.
  SpatialAxis line;
  /// For each axis of the window.
  SmallVector<SmallVector<Phases>> batches;
  std::optional<WinogradShape> winograd;
  std::optional<NarrowForm> narrow;
  std::optional<PaddedCopy> inputCopy, filterCopy;
};

} // namespace

LogicalResult emitConvolution(Evaluator &b, const Stage &stage, stablehlo::ConvolutionOp op,
                              Type element) {
  ConvolutionEmitter emitter(b, stage, op, element);
  if (failed(emitter.plan())) {
    b.decline(kOutOfProportion, /*isSlow=*/true);
    return failure();
  }
  emitter.emit();
  return success();
}

} // namespace tenon::contraction
