#include "Core/Extents/StaticForms.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Import/Translate/Passes.h"
#include "Phases/Import/Translate/Translator.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using Values = Translator::Values;

/// `known`, with the next of `values` for each `?`.
static Values fillIn(Translator &b, ArrayRef<int64_t> known, ValueRange values) {
  auto next = values.begin();
  return llvm::map_to_vector(known, [&](int64_t entry) {
    return ShapedType::isDynamic(entry) ? *next++ : b.index(entry);
  });
}

static bool isDense(ArrayRef<int64_t> strides) { return llvm::count(strides, 1) == strides.size(); }

static Value getDim(Translator &b) {
  Value source = b.getOperand(0), position = b.getOperand(1);
  std::optional<Dims> dim = matchSizes(position);
  if (dim && 0 <= dim->front() && dim->front() < getRank(source))
    return b.getSize(source, dim->front());
  return b.extract(b.join(b.getShape(source)), position);
}

static Value fromElements(Translator &b) {
  RankedTensorType type = b.getResultType();
  if (b.op->getNumOperands() == 0)
    return b.tensors.zeros(type);
  return b.tensors.reshape(b.join(b.op->getOperands()), getExtents(type));
}

static Value fill(Translator &b, Value scalar, ValueRange sizes) {
  RankedTensorType type = b.getResultType();
  if (type.hasStaticShape())
    return b.tensors.broadcast(scalar, getExtents(type));
  Value shape = b.join(fillIn(b, type.getShape(), sizes));
  return b.create<DynamicBroadcastInDimOp>(type, scalar, shape, b.builder.getDenseI64ArrayAttr({}),
                                           nullptr, nullptr);
}

static Value collapse(Translator &b) {
  Values sizes = b.getShape(b.getOperand(0)), shape;
  for (const auto &group : cast<tensor::CollapseShapeOp>(b.op).getReassociationIndices())
    shape.push_back(b.multiply(pick(sizes, group)));
  return b.reshape(b.getOperand(0), b.getResultType(), shape);
}

static Value expand(Translator &b) {
  auto op = cast<tensor::ExpandShapeOp>(b.op);
  return b.reshape(b.getOperand(0), b.getResultType(),
                   fillIn(b, op.getStaticOutputShape(), op.getOutputShape()));
}

static Value reshape(Translator &b) {
  FailureOr<Values> shape = b.split(b.getOperand(1));
  return failed(shape) ? nullptr : b.reshape(b.getOperand(0), b.getResultType(), *shape);
}

static Value extractSlice(Translator &b) {
  auto op = cast<tensor::ExtractSliceOp>(b.op);
  Values sizes = fillIn(b, op.getStaticSizes(), op.getSizes());
  Value starts = b.join(fillIn(b, op.getStaticOffsets(), op.getOffsets()));
  Value strides = b.join(fillIn(b, op.getStaticStrides(), op.getStrides()));
  Value span = b.join(sizes);
  if (!isDense(op.getStaticStrides())) {
    Value one = b.splatLike(span, 1);
    span = b.apply<AddOp>(b.apply<MulOp>(b.apply<SubtractOp>(span, one), strides), one);
    span = b.apply<MaxOp>(span, b.splatLike(span, 0));
  }
  RankedTensorType type = b.getResultType(), unreduced = type.clone(op.getStaticSizes());
  Value slice = b.create<RealDynamicSliceOp>(unreduced, b.getOperand(0), starts,
                                             b.apply<AddOp>(starts, span), strides);
  return type == unreduced ? slice
                           : b.reshape(slice, type, fillIn(b, type.getShape(), op.getSizes()));
}

static Value insertSlice(Translator &b) {
  auto op = cast<tensor::InsertSliceOp>(b.op);
  if (!isDense(op.getStaticStrides()))
    return b.fail("with strides other than 1");
  Value update = b.reshape(b.getOperand(0), b.getResultType().clone(op.getStaticSizes()),
                           fillIn(b, op.getStaticSizes(), op.getSizes()));
  return b.create<DynamicUpdateSliceOp>(b.getOperand(1).getType(), b.getOperand(1), update,
                                        fillIn(b, op.getStaticOffsets(), op.getOffsets()));
}

static Value insert(Translator &b) {
  Value target = b.getOperand(1);
  Value update = b.tensors.reshape(b.getOperand(0), b.tensors.getShape(Dims(getRank(target), 1)));
  return b.tensors.dynamicUpdateSlice(target, update, b.op->getOperands().drop_front(2));
}

static Value pad(Translator &b) {
  auto op = cast<tensor::PadOp>(b.op);
  Block &body = op.getRegion().front();
  if (llvm::any_of(body.getArguments(), [](Value index) { return !index.use_empty(); }))
    return b.fail("with padding that depends on its position");
  if (llvm::count(op.getStaticLow(), ShapedType::kDynamic) != op.getLow().size() ||
      llvm::count(op.getStaticHigh(), ShapedType::kDynamic) != op.getHigh().size())
    return b.fail("without one operand for each dynamic amount");
  b.op->getBlock()->getOperations().splice(b.op->getIterator(), body.getOperations(), body.begin(),
                                           std::prev(body.end()));
  Value low = b.join(fillIn(b, op.getStaticLow(), op.getLow()));
  Value high = b.join(fillIn(b, op.getStaticHigh(), op.getHigh()));
  return b.create<DynamicPadOp>(b.getResultType(), b.getOperand(0), body.back().getOperand(0), low,
                                high, b.splatLike(low, 0));
}

LogicalResult checkVerifiable(Operation *op) {
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    if (IntegerAttr dim = concat.getProperties().dim; dim && dim.getValue().isNegative())
      return refuse(op) << " has a negative dimension";
  if (isa<tensor::FromElementsOp>(op) && op->getNumResults() == 1) {
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    if (type && failed(checkTensorType(op, translateType(type))))
      return failure();
    if (!type || !type.hasStaticShape() || uint64_t(type.getNumElements()) != op->getNumOperands())
      return refuse(op) << " needs a static tensor type, and an operand for each element";
  }
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return success();
  uint64_t next = 0;
  auto isNext = [&](Attribute dim) {
    return isa<IntegerAttr>(dim) && cast<IntegerAttr>(dim).getValue() == next++;
  };
  auto isRun = [&](Attribute group) {
    auto dims = dyn_cast<ArrayAttr>(group);
    return dims && !dims.empty() && llvm::all_of(dims, isNext);
  };
  auto groups = op->getAttrOfType<ArrayAttr>("reassociation");
  if (!groups || !llvm::all_of(groups, isRun))
    return refuse(op) << " needs groups that list the dimensions in order";
  return success();
}

void addTensorOps(Translations &table) {
  table["tensor.cast"] = [](Translator &b) { return b.getOperand(0); };
  table["tensor.collapse_shape"] = collapse;
  table["tensor.concat"] = [](Translator &b) -> Value {
    return b.create<ConcatenateOp>(b.getResultType(), b.op->getOperands(),
                                   cast<tensor::ConcatOp>(b.op).getDim());
  };
  table["tensor.dim"] = table["shape.dim"] = getDim;
  table["tensor.empty"] = [](Translator &b) {
    return fill(b, b.tensors.scalar(b.getResultType().getElementType(), 0), b.op->getOperands());
  };
  table["tensor.expand_shape"] = expand;
  table["tensor.extract"] = [](Translator &b) {
    return b.extract(b.getOperand(0), b.op->getOperands().drop_front());
  };
  table["tensor.extract_slice"] = extractSlice;
  table["tensor.from_elements"] = fromElements;
  table["tensor.insert"] = insert;
  table["tensor.insert_slice"] = insertSlice;
  table["tensor.pad"] = pad;
  table["tensor.rank"] = [](Translator &b) { return b.index(getRank(b.getOperand(0))); };
  table["tensor.reshape"] = reshape;
  table["tensor.splat"] = [](Translator &b) {
    return fill(b, b.getOperand(0), b.op->getOperands().drop_front());
  };
}

} // namespace tenon
