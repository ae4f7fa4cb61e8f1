#include "Dialect/StableHLO/Factors.h"

#include "Dialect/StableHLO/Checker.h"

#include <set>

using namespace mlir;

namespace tenon::stablehlo {

static int64_t entryOrZero(Dims list, int64_t dimension) {
  return list.empty() ? 0 : list[dimension];
}

Blocks Blocks::of(TensorBlockScalingConfigAttr config, int64_t dimension, int64_t extent,
                  int64_t scales) {
  int64_t size = entryOrZero(config.getBlockSizes(), dimension);
  size = size ? size : extent / scales;
  if (int64_t step = entryOrZero(config.getSteps(), dimension))
    return {size, step, config.getStrides()[dimension] / step};
  size = std::min(size, extent);
  return {size, size, 1};
}

namespace {

class FactorChecker {
public:
  FactorChecker(const Checker &check, ValueRange operands) : check(check), operands(operands) {}

  bool checkScaling(TensorBlockScalingConfigAttr config, Dims factor);
  /// Also makes `factor` the dense shape.
  bool checkSparsity(TensorSparsityConfigAttr config, Dims contracting, Shape &factor);
  bool checkAllUsed() const {
    return check.count("further operands", operands.size() - 2, used.size());
  }

private:
  bool checkOperand(StringRef name, int64_t index) {
    used.insert(index);
    return check.that(2 <= index && index < int64_t(operands.size()), name,
                      " to be the number of an operand after lhs and rhs, but found ", index);
  }
  bool checkBlocks(TensorBlockScalingConfigAttr config, int64_t dimension, int64_t extent,
                   int64_t scales) const;

  const Checker &check;
  ValueRange operands;
  std::set<int64_t> used;
};

} // namespace

bool FactorChecker::checkBlocks(TensorBlockScalingConfigAttr config, int64_t dimension,
                                int64_t extent, int64_t scales) const {
  int64_t stride = entryOrZero(config.getStrides(), dimension);
  int64_t step = entryOrZero(config.getSteps(), dimension);
  if (!check.that((stride == 0) == (step == 0), "a stride and a step together, but found ", stride,
                  " and ", step) ||
      (step && !check.divisible("a block's stride", stride, step)))
    return false;
  if (ShapedType::isDynamic(extent) || ShapedType::isDynamic(scales) || extent == 0)
    return true;
  if (!check.atLeast("the number of scales", scales, 1) ||
      (!entryOrZero(config.getBlockSizes(), dimension) &&
       !check.divisible("a scaled dimension", extent, scales)))
    return false;
  Blocks blocks = Blocks::of(config, dimension, extent, scales);
  if (!check.atLeast("the number of scales", scales, llvm::divideCeilSigned(extent, blocks.size)))
    return false;
  return !step || (check.divisible("a block's size", blocks.size, step) &&
                   check.divisible("a dimension of strided blocks", extent, blocks.size) &&
                   check.divisible("the number of strided blocks", extent / blocks.size,
                                   blocks.interleaved));
}

bool FactorChecker::checkScaling(TensorBlockScalingConfigAttr config, Dims factor) {
  if (!checkOperand("scale_idx", config.getScaleIdx()))
    return false;
  Dims scales = shapeOf(operands[config.getScaleIdx()]);
  auto checkList = [&](StringRef name, Dims list) {
    return list.empty() ||
           (check.count(name, list.size(), factor.size()) && check.atLeast(name, list, 0));
  };
  std::optional<int64_t> zero = config.getZeroIdx();
  return check.count("dimensions of the scales", scales.size(), factor.size()) &&
         (!zero || (checkOperand("zero_idx", *zero) &&
                    check.shape("the zero points", shapeOf(operands[*zero]), scales))) &&
         checkList("strides", config.getStrides()) && checkList("steps", config.getSteps()) &&
         checkList("block_sizes", config.getBlockSizes()) &&
         llvm::all_of(llvm::seq<int64_t>(factor.size()),
                      [&](int64_t d) { return checkBlocks(config, d, factor[d], scales[d]); });
}

bool FactorChecker::checkSparsity(TensorSparsityConfigAttr config, Dims contracting,
                                  Shape &factor) {
  int64_t dimension = config.getDimension(), group = config.getBlockSize();
  if (!checkOperand("idx", config.getIdx()) ||
      !check.that(config.getNumNonZero() == 1, "num_non_zero to be 1, but found ",
                  config.getNumNonZero()) ||
      !check.atLeast("block_size", group, 2) || !check.atLeast("stride", config.getStride(), 1) ||
      !check.dimension("the sparse dimension", dimension, factor.size()) ||
      !check.that(llvm::is_contained(contracting, dimension),
                  "the sparse dimension to be contracted, but found ", dimension))
    return false;
  Value indices = operands[config.getIdx()];
  int64_t &extent = factor[dimension];
  return check.that(isa<IntegerType>(elementOf(indices)), "integer indices, but found ",
                    indices.getType()) &&
         check.shape("the indices", shapeOf(indices), factor) &&
         check.divisible("the sparse dimension", extent, config.getStride()) &&
         check.that(ShapedType::isDynamic(extent) || !llvm::MulOverflow(extent, group, extent),
                    "a dense size that does not overflow, but found groups of ", group);
}

FailureOr<std::array<Shape, 2>> inferDenseShapes(const Checker &check, DotGeneralOp::Adaptor op) {
  FactorChecker factors(check, op.getOperands());
  DotDimensionNumbersAttr numbers = op.getDotDimensionNumbers();
  Dims contracting[] = {numbers.getLhsContractingDimensions(),
                        numbers.getRhsContractingDimensions()};
  std::array shapes{Shape(shapeOf(op.getLhs())), Shape(shapeOf(op.getRhs()))};
  for (int side : {0, 1}) {
    auto scaling = getSide(op.getBlockScalingConfigAttr(), side);
    auto sparsity = getSide(op.getSparsityConfigAttr(), side);
    if ((scaling && !factors.checkScaling(scaling, shapes[side])) ||
        (sparsity && !factors.checkSparsity(sparsity, contracting[side], shapes[side])))
      return failure();
  }
  if (!factors.checkAllUsed())
    return failure();
  return shapes;
}

} // namespace tenon::stablehlo
