#include "Phases/Precompute/Panels.h"

#include "Core/Ops/Steering.h"
#include "Dialect/StableHLO/Window.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The dimensions of the depth and of the columns. The depth is in the order in which the other
/// operand has it in memory.
using Sides = std::pair<Dims, Dims>;

static std::optional<Sides> findSides(Operation *op) {
  if (auto dot = dyn_cast<DotGeneralOp>(op)) {
    DotDims dims(dot);
    if (dims.batch[1].empty())
      return Sides(pick(dims.contracting[1], getSortingPermutation(dims.contracting[0])),
                   dims.getFree(1, getRank(dot.getRhs())));
  } else if (auto convolution = dyn_cast<ConvolutionOp>(op)) {
    // Reversed or skipped taps would not step evenly through a panel.
    auto isUneven = [](const Window::Axis &axis) {
      return axis.baseDilation != 1 || axis.isReversed;
    };
    if (convolution.getFeatureGroupCount() != 1 || convolution.getBatchGroupCount() != 1 ||
        llvm::any_of(Window::of(op).axes, isUneven))
      return std::nullopt;
    ConvDims dims(convolution);
    Dims depth = pick(dims.filter.spatial, getSortingPermutation(dims.input.spatial));
    depth.push_back(dims.filter.outer);
    return Sides(depth, {dims.filter.feature});
  }
  return std::nullopt;
}

std::optional<Panels> Panels::find(OpOperand &use, WeightLayout layout) {
  Operation *op = use.getOwner();
  std::optional<Sides> sides = use.getOperandNumber() == 1 ? findSides(op) : std::nullopt;
  if (!sides || TileSizes::of(op))
    return std::nullopt;
  Type operand = getElementType(use.get()), result = getElementType(op->getResult(0));
  if (!isa<FloatType>(operand) || !isa<FloatType>(result))
    return std::nullopt;

  Panels panels;
  panels.source = use.get();
  if (auto conversion = use.get().getDefiningOp<ConvertOp>();
      conversion &&
      getElementBytes(getElementType(conversion.getOperand())) < getElementBytes(operand))
    panels.source = conversion.getOperand();
  panels.order = llvm::to_vector(llvm::concat<int64_t>(sides->first, sides->second));
  panels.depth = computeProduct(pick(getSizes(use.get()), sides->first));
  panels.columns = computeProduct(pick(getSizes(use.get()), sides->second));
  std::optional<int64_t> width = layout({operand, result, panels.depth, panels.columns});
  if (!width)
    return std::nullopt;
  panels.width = *width;
  return panels;
}

int64_t Panels::countBytes() const {
  return countPanels() * depth * width * getElementBytes(getElementType(source));
}

Value Panels::pack(TensorBuilder &b) const {
  Value matrix = b.reshape(b.transpose(source, order), b.getShape({depth, columns}));
  // The last columns are repeated, since not every type has a zero.
  if (int64_t padding = countPanels() * width - columns)
    matrix = b.concatenate({matrix, b.sliceAlong(matrix, 1, columns - padding, columns)}, 1);
  return b.transpose(b.reshape(matrix, b.getShape({depth, countPanels(), width})), {1, 0, 2});
}

void Panels::supply(OpOperand &use, Value packed) const {
  // Views from outside a loop would be stored.
  OpBuilder builder(use.getOwner());
  TensorBuilder b(builder, use.getOwner());
  // A stand-in keeps the builder from cancelling the views against the packing.
  auto standIn =
      UnrealizedConversionCastOp::create(builder, packed.getLoc(), packed.getType(), packed);
  use.set(b.convert(unpack(b, standIn.getResult(0)), getElementType(use.get())));
  standIn.getResult(0).replaceAllUsesWith(packed);
  standIn.erase();
}

Value Panels::unpack(TensorBuilder &b, Value packed) const {
  Value matrix =
      b.reshape(b.transpose(packed, {1, 0, 2}), b.getShape({depth, countPanels() * width}));
  Value ordered = b.reshape(b.sliceAlong(matrix, 1, 0, columns), pick(getExtents(source), order));
  return b.transpose(ordered, invertPermutationVector(order));
}

} // namespace tenon
