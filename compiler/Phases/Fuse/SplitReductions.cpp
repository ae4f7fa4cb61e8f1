#include "Core/Extents/Rules.h"
#include "Core/Index/Index.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/ElementOps.h"
#include "Phases/Fuse/Passes.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace tenon {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

/// How many plain terms one of `op` is worth, given the element ops that compute it.
static int64_t weighTerm(ReduceOp op) {
  constexpr int64_t kPlainInstructions = 16, kMaxWeight = 16;
  SetVector<Value> values(llvm::from_range, op.getInputs());
  int64_t instructions = 0;
  for (size_t i = 0; i < values.size() && instructions < kMaxWeight * kPlainInstructions; ++i) {
    Operation *source = values[i].getDefiningOp();
    if (!source || !isElementOp(source) || source->getBlock() != op->getBlock())
      continue;
    instructions += getElementOpCost(source);
    values.insert_range(source->getOperands());
  }
  return std::max<int64_t>(instructions / kPlainInstructions, 1);
}

/// How many partial results each result should be made from, for threads to have work to share.
static int64_t countParts(ArrayRef<int64_t> shape, ArrayRef<int64_t> dims, int64_t weight,
                          const Tuning &tuning) {
  if (ShapedType::getNumElements(shape.take_front(dims.front())) >= tuning.tasks.enoughRows)
    return 1;
  return std::min({tuning.parts.maxCount,
                   ShapedType::getNumElements(shape) * weight / tuning.parts.minElements,
                   llvm::product_of(pick(shape, dims)) / tuning.parts.minTerms});
}

/// A size near `wanted` that divides `extent`, or else one that whole vectors fill.
static int64_t choosePartSize(int64_t extent, int64_t wanted, int64_t vector) {
  for (int64_t size = wanted; size <= 2 * wanted; ++size)
    if (extent % size == 0)
      return size;
  return wanted > vector ? wanted / vector * vector : wanted;
}

/// The size of the parts to cut the first reduced dimension into, if it has a run-time extent.
static std::optional<int64_t> chooseRunTimePartSize(Value input, ArrayRef<int64_t> dims,
                                                    const Tuning &tuning) {
  ArrayRef<int64_t> sizes = getSizes(input), rows = sizes.take_front(dims.front());
  if (ShapedType::isStatic(sizes[dims.front()]) || ShapedType::isDynamicShape(rows) ||
      ShapedType::getNumElements(rows) >= tuning.tasks.enoughRows)
    return std::nullopt;
  IndexContext context;
  double elements = 1, terms = 1;
  for (auto [dim, extent] :
       llvm::drop_begin(llvm::enumerate(context.shapeOf(input)), dims.front() + 1)) {
    // What is left over runs on one thread, so parts stay small in case the rows are long.
    constexpr double kCaution = 4;
    elements *= estimate(extent) * (extent.getConstant() ? 1 : kCaution);
    terms *= llvm::is_contained(dims, dim) ? estimate(extent) : 1;
  }
  return llvm::bit_ceil(
      uint64_t(std::max(tuning.parts.minElements / elements, tuning.parts.minTerms / terms)));
}

namespace {
class Splitter {
public:
  explicit Splitter(ReduceOp op)
      : op(op), b(op.getLoc(), op), element(getElementTypeOrSelf(op.getResult(0))) {}

  /// Keeps the first `position` reduced dimensions, and parts of the next, for a second step.
  Value split(const Dims &dims, size_t position, int64_t size) {
    Value input = op.getInputs().front();
    Value identity = stablehlo::ConstantOp::create(
        b, DenseElementsAttr::get(RankedTensorType::get({}, element),
                                  Reducer(op.getBody()).getIdentity()));
    Extents shape = getExtents(input);
    int64_t dim = dims[position];
    AffineExpr extent = shape[dim], count = extent.floorDiv(size), whole = count * size;

    shape[dim] = b.getAffineConstantExpr(size);
    shape.insert(shape.begin() + dim, count);
    Value parts = stablehlo::ReshapeOp::create(
        b, getTensorType(shape, element), slice(input, dim, b.getAffineConstantExpr(0), whole));
    Dims inner = llvm::map_to_vector(ArrayRef(dims).drop_front(position),
                                     [](int64_t reduced) { return reduced + 1; });
    Value total = reduce(reduce(parts, identity, inner), op.getInitValues().front(),
                         ArrayRef(dims).take_front(position + 1));
    if (whole == extent)
      return total;
    Operation *sum = b.clone(*Reducer(op.getBody()).getCombiner());
    b.setInsertionPoint(sum);
    sum->setOperands({total, reduce(slice(input, dim, whole, extent % size), identity, dims)});
    sum->getResult(0).setType(total.getType());
    return sum->getResult(0);
  }

private:
  Value slice(Value input, int64_t dim, AffineExpr begin, AffineExpr size) {
    Extents shape = getExtents(input), starts(shape.size(), b.getAffineConstantExpr(0));
    starts[dim] = begin, shape[dim] = size;
    return buildSlice(&*b.getInsertionPoint(), input, starts, shape);
  }

  Value reduce(Value input, Value initial, ArrayRef<int64_t> dims) {
    Extents kept = pick(getExtents(input), getOtherDims(getRank(input), dims));
    auto copy = cast<ReduceOp>(b.clone(*op));
    copy->setOperands({input, initial});
    copy.setDimensions(dims);
    copy.getResult(0).setType(getTensorType(kept, element));
    return copy.getResult(0);
  }

  ReduceOp op;
  ImplicitLocOpBuilder b;
  Type element;
};

struct SplitReductions : tenon::impl::SplitReductionsPassBase<SplitReductions> {
  explicit SplitReductions(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    getOperation().walk([&](ReduceOp op) {
      auto type = cast<ShapedType>(op.getInputs().front().getType());
      Dims dims(op.getDimensions());
      if (dims.empty() || !Reducer(op.getBody()).mayReorder())
        return;
      llvm::sort(dims);
      if (!type.hasStaticShape()) {
        if (std::optional<int64_t> size =
                chooseRunTimePartSize(op.getInputs().front(), dims, tuning)) {
          op.getResult(0).replaceAllUsesWith(Splitter(op).split(dims, 0, *size));
          op.erase();
        }
        return;
      }
      int64_t parts = countParts(type.getShape(), dims, 1, tuning);
      bool isShort = parts < tuning.parts.minCount;
      if (isShort)
        parts = countParts(type.getShape(), dims, weighTerm(op), tuning);
      if (parts < tuning.parts.minCount)
        return;
      // Only one dimension is cut, so that broadcasts along the others stay plain strides.
      size_t position = 0;
      while (position + 1 < dims.size() && type.getDimSize(dims[position]) < parts)
        parts /= type.getDimSize(dims[position++]);
      int64_t extent = type.getDimSize(dims[position]);
      int64_t size =
          choosePartSize(extent, std::max<int64_t>(extent / parts, 1), tuning.parts.vectorElements);
      // What the parts leave would need a second copy of the terms' long code.
      if (isShort && extent % size != 0)
        return;
      op.getResult(0).replaceAllUsesWith(Splitter(op).split(dims, position, size));
      op.erase();
    });
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> tenon::createSplitReductionsPass(const Tuning &tuning) {
  return std::make_unique<SplitReductions>(tuning);
}
