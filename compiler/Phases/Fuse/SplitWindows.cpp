// A window of a * r + b taps is a window of a taps, r apart, over windows of r taps, together with
// one of b taps. Each partial result lies wholly inside the windows that read it, so an output
// still depends on its own window alone.
#include "Core/Index/Index.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/StableHLO/Window.h"
#include "Phases/Fuse/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace tenon {
#define GEN_PASS_DEF_SPLITWINDOWSPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;
using Axis = Window::Axis;

/// A limit on code size: windows of up to this many taps are straight code.
static constexpr int64_t kMaxRadix = 9;

static bool isPadded(const Axis &axis) {
  return axis.low != 0 || axis.high != 0 || axis.baseDilation != 1;
}

static bool isActive(const Axis &axis) {
  return axis.size != 1 || axis.stride != 1 || isPadded(axis);
}

/// Whether taking in `value` a second time changes no total.
static bool mayRepeat(Operation *combiner, Value value) {
  std::optional<APFloat> number = getSplatFloat(value);
  return isa<MaxOp, MinOp, AndOp, OrOp>(combiner) || isIdentity(combiner, value) ||
         (isa<AddOp>(combiner) && number && number->isZero());
}

/// The pad that gives `value`, before or after a conversion.
static PadOp findPad(Value value) {
  auto convert = value.getDefiningOp<ConvertOp>();
  return (convert ? convert.getOperand() : value).getDefiningOp<PadOp>();
}

static bool isSameNumber(Value a, Value b) {
  auto isPositiveZero = [](std::optional<APFloat> number) { return number && number->isPosZero(); };
  return a == b || (getSplat(a) && getSplat(a) == getSplat(b)) ||
         (isPositiveZero(getSplatFloat(a)) && isPositiveZero(getSplatFloat(b)));
}

namespace {
/// How one axis of a window is taken apart, in instructions.
class Planner {
public:
  Planner(Operation *combiner, const Tuning::Memory &memory)
      : termCost(memory.nearLoadCost + getElementOpCost(combiner)),
        passCost(memory.farLoadCost * (1 + memory.loadsPerStore)) {}

  struct Plan {
    /// The taps of the inner windows; 1 if there are none.
    int64_t radix;
    /// For each place.
    double cost;
  };

  Plan plan(const Axis &axis, double places) {
    Plan best{1, axis.size * termCost};
    if (axis.stride != 1 && axis.isDilated())
      return best;
    // Strided windows share whole strides.
    int64_t radix = axis.stride != 1 ? axis.stride : planEndless(axis.size).radix;
    int64_t groups = axis.size / radix;
    if (radix == 1 || groups < 2)
      return best;
    double inner = places + getMargin(axis, radix);
    double cost = getCost(axis.size, radix, inner / places);
    return cost < best.cost ? Plan{radix, cost} : best;
  }

  /// How many more inner windows there are than places.
  static int64_t getMargin(const Axis &axis, int64_t radix) {
    return (axis.size / radix - 1) * (radix / axis.stride) * axis.dilation;
  }

  /// A term, and storing a partial result and bringing it back.
  const double termCost, passCost;

private:
  double getCost(int64_t taps, int64_t radix, double innerPerPlace) {
    double rest = taps % radix == 0 ? 0 : taps % radix * termCost + passCost / 2;
    return innerPerPlace * (radix * termCost + passCost) + planEndless(taps / radix).cost + rest;
  }

  /// For a stride of 1, and so many places that the ends do not matter.
  Plan planEndless(int64_t taps) {
    if (auto known = plans.find(taps); known != plans.end())
      return known->second;
    Plan best{1, taps * termCost};
    for (int64_t radix = 2; radix <= std::min(kMaxRadix, taps / 2); ++radix)
      if (double cost = getCost(taps, radix, 1); cost < best.cost)
        best = {radix, cost};
    return plans[taps] = best;
  }

  DenseMap<int64_t, Plan> plans;
};

class Splitter {
public:
  Splitter(ReduceWindowOp op, const Tuning &tuning)
      : op(op), builder(op), b(builder, op), combiner(Reducer(op.getBody()).getCombiner()),
        planner(combiner, tuning.memory), gatherCost(tuning.memory.gatherCost),
        minRun(tuning.vectorLanes), window(Window::of(op)), input(op.getInputs().front()),
        fill(op.getInitValues().front()), element(getElementType(input)),
        shape(getExtents(op.getResult(0))) {}

  /// Null if the op is best left as it is.
  Value run() {
    bool repeats = mayRepeat(combiner, fill);
    if (repeats)
      absorbPad();
    else if (!isStatic(input) && llvm::any_of(window.axes, isPadded))
      return nullptr;
    Dims dims = orderAxes();
    if (dims.empty())
      return nullptr;
    bool separates = dims.size() > 1 ? repaysSeparating(dims) : repaysSplitting(dims.front());
    if (!separates)
      return repeats && countInterleaved(input, window) > 1 ? slide(input, window, shape) : nullptr;
    Value initial = fill;
    if (!repeats)
      padAhead();
    Value total = input;
    for (int64_t dim : dims)
      total = slideAlong(total, dim, window.axes[dim], shape[dim]);
    return repeats ? total : combine(b.broadcast(initial, shape), total);
  }

private:
  double estimateExtent(AffineExpr extent) { return estimate(context.fromExtent(extent)); }

  /// Padding that is part of the window can be added one axis at a time.
  void absorbPad() {
    PadOp pad = findPad(input);
    if (!pad || !isSameNumber(pad.getPaddingValue(), fill) || !isStatic(input) ||
        isEmptyTensor(pad.getOperand().getType()) || llvm::any_of(window.axes, isPadded))
      return;
    input = b.convert(pad.getOperand(), element);
    for (auto [dim, axis] : llvm::enumerate(window.axes)) {
      axis.low = pad.getEdgePaddingLow()[dim];
      axis.high = pad.getEdgePaddingHigh()[dim];
      axis.baseDilation = pad.getInteriorPadding()[dim] + 1;
    }
  }

  /// The opposite, so that the partial results can start from the identity.
  void padAhead() {
    Window padding = window;
    Extents padded = getExtents(input);
    for (auto [axis, extent] : llvm::zip_equal(window.axes, padded)) {
      extent = (extent - 1) * axis.baseDilation + 1 + axis.low + axis.high;
      axis.low = axis.high = 0;
      axis.baseDilation = 1;
    }
    Dims interior = llvm::map_to_vector(padding.axes, [](Axis a) { return a.baseDilation - 1; });
    if (llvm::any_of(padding.axes, isPadded))
      input = PadOp::create(builder, op.getLoc(), getTensorType(padded, element), input, fill,
                            padding.list(&Axis::low), padding.list(&Axis::high), interior);
    fill = b.splat(getIdentity(combiner), element, {});
  }

  /// Strides shrink the tensor and base dilations grow it. Either costs least on an outer axis, so
  /// that is left to do it while the tensor is large.
  Dims orderAxes() const {
    Dims dims, growing;
    for (auto [dim, axis] : llvm::enumerate(window.axes))
      if (isActive(axis))
        (axis.baseDilation > axis.stride ? growing : dims).push_back(dim);
    llvm::append_range(dims, llvm::reverse(growing));
    return dims;
  }

  bool repaysSplitting(int64_t dim) {
    const Axis &axis = window.axes[dim];
    return isReduction(input, dim, axis, shape[dim]) ||
           planner.plan(axis, estimateExtent(shape[dim])).radix > 1;
  }

  bool repaysSeparating(ArrayRef<int64_t> dims) {
    SmallVector<double> sizes;
    for (AffineExpr extent : getExtents(input))
      sizes.push_back(estimateExtent(extent));
    // A stride along the last dimension makes each term a shuffle or a gather.
    int64_t last = int64_t(sizes.size()) - 1, stride = window.axes[last].stride;
    double shuffle = stride > 1 ? gatherCost * std::min(stride, minRun) : 0;
    double apart = 0, taps = 1;
    for (int64_t dim : dims) {
      sizes[dim] = estimateExtent(shape[dim]);
      apart += llvm::product_of(sizes) * (planner.plan(window.axes[dim], sizes[dim]).cost +
                                          (dim == last ? window.axes[dim].size * shuffle : 0) +
                                          (dim == dims.back() ? 0 : planner.passCost));
      taps *= window.axes[dim].size;
    }
    return apart < llvm::product_of(sizes) * taps * (planner.termCost + shuffle);
  }

  Value combine(Value first, Value second) { return b.map(op.getBody(), {first, second}).front(); }

  Value slideAlong(Value value, int64_t dim, const Axis &axis, AffineExpr places) {
    if (isReduction(value, dim, axis, places))
      return reduceRuns(value, dim, axis, cast<AffineConstantExpr>(places).getValue());
    int64_t radix = planner.plan(axis, estimateExtent(places)).radix;
    if (radix == 1) {
      Window alone(Dims(shape.size(), 1), {}, {}, {});
      alone.axes[dim] = axis;
      Extents result = getExtents(value);
      result[dim] = places;
      return slide(value, alone, result);
    }
    Axis inner = axis, rest = axis;
    inner.size = radix;
    rest.size = axis.size % radix;
    rest.high -= (axis.size - rest.size) * axis.dilation;
    inner.low -= rest.size * axis.dilation;
    Value parts = slideAlong(value, dim, inner, places + Planner::getMargin(axis, radix));
    Axis outer{.size = axis.size / radix, .dilation = radix / axis.stride * axis.dilation};
    Value total = slideAlong(parts, dim, outer, places);
    return rest.size == 0 ? total : combine(slideAlong(value, dim, rest, places), total);
  }

  /// Whether the windows are runs of `value` that share nothing, and are long enough for vectors.
  bool isReduction(Value value, int64_t dim, const Axis &axis, AffineExpr places) const {
    auto count = dyn_cast<AffineConstantExpr>(places);
    return count && ShapedType::isStatic(getSizes(value)[dim]) && axis.size >= minRun &&
           !axis.isDilated() && (count.getValue() == 1 || !axis.overlaps());
  }

  static int64_t getPitch(const Axis &axis, int64_t places) {
    return places == 1 ? axis.size : axis.stride;
  }

  Value reduceRuns(Value value, int64_t dim, const Axis &axis, int64_t places) {
    int64_t pitch = getPitch(axis, places);
    Dims none(shape.size()), low = none, high = none;
    low[dim] = axis.low;
    high[dim] = places * pitch - axis.low - getSizes(value)[dim];
    Extents apart = getExtents(value);
    apart[dim] = builder.getAffineConstantExpr(places * pitch);
    if (low != none || high != none)
      value = PadOp::create(builder, op.getLoc(), getTensorType(apart, element), value, fill, low,
                            high, none);
    apart[dim] = builder.getAffineConstantExpr(places);
    Type type = getTensorType(apart, element);
    apart.insert(apart.begin() + dim + 1, builder.getAffineConstantExpr(pitch));
    Value runs = b.sliceAlong(b.reshape(value, apart), dim + 1, 0, axis.size);
    auto reduce =
        ReduceOp::create(builder, op.getLoc(), TypeRange(type), runs, fill, Dims{dim + 1});
    IRMapping values;
    op.getBody().cloneInto(&reduce.getBody(), values);
    return reduce.getResult(0);
  }

  static int64_t findLastAxis(const Window &own) {
    return own.axes.rend() - llvm::find_if(llvm::reverse(own.axes), isActive) - 1;
  }

  /// The elements behind the window's last axis, if that is padded and they are too few for a
  /// vector, as an image's colours are. Otherwise 1.
  int64_t countInterleaved(Value value, const Window &own) const {
    int64_t dim = findLastAxis(own);
    if (dim < 0 || !isStatic(value))
      return 1;
    const Axis &axis = own.axes[dim];
    int64_t count = llvm::product_of(getSizes(value).drop_front(dim + 1));
    bool isWorthIt = axis.low > 0 || axis.high > 0 || findPad(value);
    return isWorthIt && axis.stride == 1 && axis.baseDilation == 1 && count < minRun ? count : 1;
  }

  /// Joins the dimensions from `dim` on. A pad of that dimension stays outermost.
  Value flatten(Value value, int64_t dim, int64_t count) {
    auto join = [&](ArrayRef<int64_t> sizes) {
      Dims joined(sizes.take_front(dim + 1));
      joined.back() *= count;
      return joined;
    };
    auto isZero = [](ArrayRef<int64_t> amounts) {
      return llvm::count(amounts, 0) == amounts.size();
    };
    PadOp pad = findPad(value);
    Extents flat = b.getShape(join(getSizes(value)));
    if (!pad || !isZero(pad.getInteriorPadding().drop_front(dim)) ||
        !isZero(pad.getEdgePaddingLow().drop_front(dim + 1)) ||
        !isZero(pad.getEdgePaddingHigh().drop_front(dim + 1)))
      return b.reshape(value, flat);
    Value inside = b.reshape(pad.getOperand(), b.getShape(join(getSizes(pad.getOperand()))));
    return b.convert(
        PadOp::create(builder, op.getLoc(), getTensorType(flat, getElementType(inside)), inside,
                      pad.getPaddingValue(), join(pad.getEdgePaddingLow()),
                      join(pad.getEdgePaddingHigh()), pad.getInteriorPadding().take_front(dim + 1)),
        element);
  }

  /// One reduce_window, whose padding at the far ends is whatever gives it the shape `result`.
  Value slide(Value value, Window own, const Extents &result) {
    RankedTensorType type = getTensorType(result, element);
    for (auto [axis, extent, places] : llvm::zip_equal(own.axes, getSizes(value), type.getShape()))
      if (ShapedType::isStatic(extent) && ShapedType::isStatic(places) &&
          axis.countPlaces(extent) != places)
        axis.high +=
            (places - 1) * axis.stride + axis.getSpan(axis.size) - axis.getPaddedSize(extent);
    if (int64_t count = countInterleaved(value, own); count > 1) {
      int64_t dim = findLastAxis(own);
      own.axes.truncate(dim + 1);
      for (int64_t Axis::*field : {&Axis::low, &Axis::high, &Axis::dilation})
        own.axes.back().*field *= count;
      Extents flat(ArrayRef(result).take_front(dim + 1));
      flat.back() = flat.back() * count;
      return b.reshape(slide(flatten(value, dim, count), own, flat), result);
    }
    Dims edges;
    for (const Axis &axis : own.axes)
      edges.append({axis.low, axis.high});
    auto list = [&](int64_t Axis::*field) { return builder.getDenseI64ArrayAttr(own.list(field)); };
    auto copy = cast<ReduceWindowOp>(builder.clone(*op));
    copy->setOperands({value, fill});
    copy.setWindowDimensionsAttr(list(&Axis::size));
    copy.setWindowStridesAttr(list(&Axis::stride));
    copy.setBaseDilationsAttr(list(&Axis::baseDilation));
    copy.setWindowDilationsAttr(list(&Axis::dilation));
    copy.setPaddingAttr(DenseIntElementsAttr::get(
        RankedTensorType::get({type.getRank(), 2}, builder.getI64Type()), ArrayRef(edges)));
    copy.getResult(0).setType(type);
    return copy.getResult(0);
  }

  ReduceWindowOp op;
  OpBuilder builder;
  TensorBuilder b;
  IndexContext context;
  Operation *combiner;
  Planner planner;
  double gatherCost;
  /// The fewest adjacent elements that suit vectors.
  int64_t minRun;
  Window window;
  /// What the window slides over, and what pads that and starts each total.
  Value input, fill;
  Type element;
  Extents shape;
};

struct SplitWindows : tenon::impl::SplitWindowsPassBase<SplitWindows> {
  explicit SplitWindows(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    getOperation().walk([&](ReduceWindowOp op) {
      if (!Reducer(op.getBody()).mayReorder() || isEmptyTensor(op.getInputs().front().getType()))
        return;
      if (Value total = Splitter(op, tuning).run()) {
        op.getResult(0).replaceAllUsesWith(total);
        op.erase();
      }
    });
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> tenon::createSplitWindowsPass(const Tuning &tuning) {
  return std::make_unique<SplitWindows>(tuning);
}
