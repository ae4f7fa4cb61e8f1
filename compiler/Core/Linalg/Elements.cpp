// Ops whose result elements are computed independently.
#include "Core/Linalg/Forms.h"
#include "Core/Ops/Queries.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Fourier.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace tenon::to_linalg {

using Point = Builder::Point;

static Value box(Builder &b, Value scalar) {
  return tensor::FromElementsOp::create(b, RankedTensorType::get({}, scalar.getType()), scalar);
}

static SmallVector<OpFoldResult> getMixed(Builder &b, Point values) {
  return llvm::map_to_vector(values, [&](const Index &value) -> OpFoldResult {
    if (std::optional<int64_t> constant = value.getConstant())
      return b.getIndexAttr(*constant);
    return b.emit(value);
  });
}

Value buildConstant(Builder &b, stablehlo::ConstantOp op) {
  RankedTensorType type = getSignlessType(op.getType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue()))
    return arith::ConstantOp::create(b,
                                     DenseResourceElementsAttr::get(type, resource.getRawHandle()));
  auto value = cast<DenseElementsAttr>(op.getValue());
  if (type.getRank() == 0)
    return box(b, emitElementConstant(b, value.getSplatValue<Attribute>(), value.getElementType()));
  return arith::ConstantOp::create(b, value.bitcast(type.getElementType()));
}

Value buildIota(Builder &b, stablehlo::IotaOp op) {
  return b.generate(op.getType(), [&](Point index) {
    Value count =
        arith::IndexCastOp::create(b, b.getI64Type(), b.emit(index[op.getIotaDimension()]));
    return b.convertScalar(count, b.getI64Type(), getElementType(op));
  });
}

Value buildElementOp(Builder &b, Operation *op) {
  Value result = op->getResult(0);
  Values inputs;
  if (getRank(result) == 0) {
    for (Value operand : op->getOperands())
      inputs.push_back(b.read(operand));
    return box(b, emitElementOp(b, op, inputs));
  }
  SmallVector<AffineMap> maps;
  for (Value operand : op->getOperands()) {
    inputs.push_back(b.signless(operand));
    maps.push_back(b.getMultiDimIdentityMap(getRank(result)).getSliceMap(0, getRank(operand)));
  }
  return b.generic(inputs, maps, b.empty(getSizes(result), getElementType(result)), 0,
                   [&](ValueRange x) { return Values{emitElementOp(b, op, x.drop_back())}; })[0];
}

static Value buildBroadcast(Builder &b, stablehlo::BroadcastInDimOp op) {
  if (getRank(op.getOperand()) == 0)
    return b.fill(getSizes(op), b.read(op.getOperand()));
  // Without the unit dimensions the map is a projection, which upstream's transformations expect.
  Dims wide = getWideDims(op.getOperand());
  Value input = b.reshape(b.signless(op.getOperand()), pick(getSizes(op.getOperand()), wide));
  SmallVector<AffineExpr> dims;
  for (int64_t dim : pick(op.getBroadcastDimensions(), wide))
    dims.push_back(b.getAffineDimExpr(dim));
  return b.generic(input, AffineMap::get(getRank(op), 0, dims, b.getContext()),
                   b.empty(getSizes(op), getElementType(op)), 0,
                   [](ValueRange x) { return Values{x[0]}; })[0];
}

static Value buildSlice(Builder &b, Operation *op) {
  Indices shape = b.indices.shapeOf(op->getResult(0)), strides(shape.size(), 1);
  if (auto slice = dyn_cast<stablehlo::SliceOp>(op))
    strides.assign(slice.getStrides().begin(), slice.getStrides().end());
  Source first = getSources(op, Indices(shape.size()), b.indices).front();
  return tensor::ExtractSliceOp::create(b, b.signless(first.tensor), getMixed(b, first.index),
                                        getMixed(b, shape), getMixed(b, strides));
}

static bool onlyGrows(stablehlo::PadOp op) {
  auto isNegative = [](int64_t amount) { return amount < 0; };
  return llvm::none_of(op.getEdgePaddingLow(), isNegative) &&
         llvm::none_of(op.getEdgePaddingHigh(), isNegative);
}

Value buildMovement(Builder &b, Operation *op) {
  Value input = b.signless(op->getOperand(0)), result = op->getResult(0);
  if (isa<stablehlo::ReshapeOp>(op))
    return b.reshape(input, getSizes(result));
  if (auto transpose = dyn_cast<stablehlo::TransposeOp>(op))
    return b.transpose(input, transpose.getPermutation());
  if (auto broadcast = dyn_cast<stablehlo::BroadcastInDimOp>(op))
    return buildBroadcast(b, broadcast);
  if (isa<stablehlo::SliceOp, stablehlo::DynamicSliceOp>(op))
    return getRank(result) == 0 ? input : buildSlice(b, op);
  if (auto concatenate = dyn_cast<stablehlo::ConcatenateOp>(op))
    return tensor::ConcatOp::create(
        b, int64_t(concatenate.getDimension()),
        llvm::map_to_vector(op->getOperands(), [&](Value part) { return b.signless(part); }));
  if (auto pad = dyn_cast<stablehlo::PadOp>(op); pad && onlyGrows(pad))
    return b.pad(input, b.read(pad.getPaddingValue()), pad.getEdgePaddingLow(),
                 pad.getEdgePaddingHigh(), pad.getInteriorPadding());

  return b.generate(result.getType(), [&](Point index) {
    Value element;
    SmallVector<Source, 2> sources = getSources(op, index, b.indices);
    for (const Source &source : llvm::reverse(sources)) {
      Value here = b.read(source.tensor, source.index);
      element = element ? b.select(b.emitConditions(source.conditions), here, element) : here;
    }
    return element;
  });
}

Value buildUpdateSlice(Builder &b, stablehlo::DynamicUpdateSliceOp op) {
  Value update = b.signless(op.getUpdate());
  if (op.getUpdate().getType() == op.getType())
    return update;
  Indices shape = b.indices.shapeOf(update);
  Source first = getDestination(op, Indices(shape.size()), b.indices);
  return tensor::InsertSliceOp::create(b, update, b.signless(first.tensor),
                                       getMixed(b, first.index), getMixed(b, shape),
                                       getMixed(b, Indices(shape.size(), 1)));
}

Value buildReinterpretation(Builder &b, ReshapeOp op) {
  Indices from = b.indices.shapeOf(op.getInput()), to = b.indices.shapeOf(op);
  return b.generate(op.getType(), [&](Point index) -> Value {
    auto read = [&](const Index &at) { return b.read(op.getInput(), delinearize(at, from)); };
    Index position = linearize(index, to);
    if (isa<ComplexType>(getElementType(op))) {
      Value re = read(position * 2), im = read(position * 2 + 1);
      return complex::CreateOp::create(b, getElementType(op), re, im);
    }
    Value pair = read(floorDiv(position, 2));
    Value re = complex::ReOp::create(b, pair), im = complex::ImOp::create(b, pair);
    return b.select(b.emitConditions(mod(position, 2) - 1), im, re);
  });
}

/// The definition's sum, in f64. Simplifying has already cut long transforms into short ones.
Value buildDft(Builder &b, DftOp op) {
  int64_t length = op.getLength(), dim = op.getDimension();
  auto wide = ComplexType::get(b.getF64Type());
  auto roots = llvm::map_to_vector(llvm::seq(length), [&](int64_t power) {
    std::complex<double> root = getRootOfUnity(power, length);
    return op.getInverse() ? std::conj(root) / double(length) : root;
  });
  Value table =
      arith::ConstantOp::create(b, getComplexElements(RankedTensorType::get(length, wide), roots));
  auto addTerm = [&](Point index, Point point, ValueRange sum) {
    // A frequency that is left out adds the same real part as its mirror image.
    bool isMirrored = op.getInverse() && op.isReal();
    Indices at(index);
    at[dim] = isMirrored ? min(point[0], length - point[0]) : point[0];
    Value x = b.convertScalar(b.read(op.getInput(), at), getElementType(op.getInput()), wide);
    return Values{b.multiplyAdd(x, b.read(table, mod(at[dim] * index[dim], length)), sum[0], wide)};
  };
  Value sums = b.accumulate(b.fill(getSizes(op), b.zero(wide)), Index(length), addTerm)[0];
  return b.convert(sums, wide, getElementType(op));
}

} // namespace tenon::to_linalg
