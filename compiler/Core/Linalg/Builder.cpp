#include "Core/Linalg/Builder.h"

#include "Core/Index/Arithmetic.h"
#include "Core/Ops/Queries.h"
#include "Core/Scalar/Apply.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace tenon::to_linalg {

RankedTensorType getSignlessType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return type.clone(getScalarType(type.getElementType()));
}

void loadDialects(MLIRContext &context) {
  context.loadDialect<arith::ArithDialect, complex::ComplexDialect, linalg::LinalgDialect,
                      math::MathDialect, scf::SCFDialect, tensor::TensorDialect>();
}

Value Builder::emit(const Index &index) {
  auto constant = [&](int64_t value) { return arith::ConstantIndexOp::create(*this, value); };
  Value sum;
  for (auto [atom, factor] : index.getTerms()) {
    Value term = emitAtom(*atom);
    if (factor != 1)
      term = arith::MulIOp::create(*this, term, constant(factor));
    sum = sum ? arith::AddIOp::create(*this, sum, term) : term;
  }
  if (!sum)
    return constant(index.getConstantTerm());
  if (int64_t offset = index.getConstantTerm())
    return arith::AddIOp::create(*this, sum, constant(offset));
  return sum;
}

Value Builder::emitAtom(const Atom &atom) {
  if (atom.kind == Atom::Variable)
    return atom.value;
  if (atom.kind == Atom::Lookup)
    return emitLookup(atom);
  Value a = emit(atom.operands[0]), b = emit(atom.operands[1]);
  return emitBinaryAtom(*this, atom, a, b);
}

Value Builder::emitLookup(const Atom &atom) {
  Value value =
      convertScalar(read(atom.value, atom.operands), getElementType(atom.value), getI64Type());
  value = emitLookupAtom(*this, atom, value, [&](int64_t number) -> Value {
    return arith::ConstantIntOp::create(*this, number, 64);
  });
  return arith::IndexCastOp::create(*this, getIndexType(), value);
}

Values Builder::emitAll(Point index) {
  return llvm::map_to_vector(index, [&](const Index &coordinate) { return emit(coordinate); });
}

Value Builder::emitConditions(Point conditions) {
  Value all;
  for (Value value : emitAll(conditions)) {
    Value holds = arith::CmpIOp::create(*this, arith::CmpIPredicate::sge, value, emit(0));
    all = all ? arith::AndIOp::create(*this, all, holds) : holds;
  }
  return all ? all : arith::ConstantIntOp::create(*this, 1, 1);
}

Value Builder::read(Value tensor, Point index) {
  tensor = signless(tensor);
  if (auto boxed = tensor.getDefiningOp<tensor::FromElementsOp>(); boxed && index.empty())
    return boxed.getElements().front();
  return tensor::ExtractOp::create(*this, tensor, emitAll(index));
}

Value Builder::write(Value element, Value tensor, Point index) {
  return tensor::InsertOp::create(*this, element, tensor, emitAll(index));
}

Value Builder::zero(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  Attribute part = getZeroAttr(complex ? complex.getElementType() : element);
  return emitElementConstant(*this, complex ? getArrayAttr({part, part}) : part, element);
}

Value Builder::select(Value condition, Value onTrue, Value onFalse) {
  return arith::SelectOp::create(*this, condition, onTrue, onFalse);
}

Value Builder::convertScalar(Value value, Type from, Type to) {
  if (from == to)
    return value;
  return applyElementOp(*this, stablehlo::ConvertOp::getOperationName(), value, from, to);
}

Value Builder::multiplyAdd(Value lhs, Value rhs, Value sum, Type element) {
  Value term =
      applyElementOp(*this, stablehlo::MulOp::getOperationName(), {lhs, rhs}, element, element);
  return applyElementOp(*this, stablehlo::AddOp::getOperationName(), {sum, term}, element, element);
}

Value Builder::empty(Ints shape, Type element) {
  return tensor::EmptyOp::create(*this, shape, getScalarType(element));
}

Value Builder::fill(Ints shape, Value element) {
  Value output = empty(shape, element.getType());
  return linalg::FillOp::create(*this, ValueRange(element), ValueRange(output))->getResult(0);
}

Value Builder::convert(Value tensor, Type from, Type to) {
  if (from == to)
    return tensor;
  return generic(tensor, getMultiDimIdentityMap(getRank(tensor)), empty(getSizes(tensor), to), 0,
                 [&](ValueRange x) { return Values{convertScalar(x[0], from, to)}; })[0];
}

Value Builder::transpose(Value tensor, Ints permutation) {
  if (llvm::is_sorted(permutation))
    return tensor;
  Value output = empty(pick(getSizes(tensor), permutation), getElementType(tensor));
  return linalg::TransposeOp::create(*this, tensor, output, permutation)->getResult(0);
}

Value Builder::reshape(Value tensor, Ints shape) {
  RankedTensorType from = tenon::getType(tensor), to = from.clone(shape);
  if (from == to)
    return tensor;
  // Upstream only merges or only splits dimensions, so other reshapes pass through a vector.
  auto groups = getReassociationIndicesForReshape(from, to);
  if (std::min(from.getRank(), to.getRank()) == 1)
    groups.emplace(1, llvm::to_vector<2>(llvm::seq(std::max(from.getRank(), to.getRank()))));
  if (!groups)
    return reshape(reshape(tensor, from.getNumElements()), shape);
  if (to.getRank() < from.getRank())
    return tensor::CollapseShapeOp::create(*this, to, tensor, *groups);
  return tensor::ExpandShapeOp::create(*this, to, tensor, *groups);
}

Value Builder::pad(Value tensor, Value element, Ints low, Ints high, Ints interior) {
  Dims shape, strides;
  for (auto [dim, size] : llvm::enumerate(getSizes(tensor))) {
    strides.push_back(size > 1 ? interior[dim] + 1 : 1);
    shape.push_back(low[dim] + (size - 1) * strides.back() + 1 + high[dim]);
  }
  if (Ints(shape) == getSizes(tensor))
    return tensor;
  auto mixed = [&](Ints values) { return getAsIndexOpFoldResult(getContext(), values); };
  if (llvm::all_of(strides, [](int64_t stride) { return stride == 1; }))
    return tensor::PadOp::create(*this, tenon::getType(tensor).clone(shape), tensor, mixed(low),
                                 mixed(high), element);
  return tensor::InsertSliceOp::create(*this, tensor, fill(shape, element), mixed(low),
                                       mixed(getSizes(tensor)), mixed(strides));
}

Values Builder::generic(ValueRange inputs, ArrayRef<AffineMap> maps, ValueRange outputs,
                        size_t reduced, function_ref<Values(ValueRange)> body) {
  size_t rank = getRank(outputs.front());
  SmallVector<AffineMap> allMaps(maps);
  allMaps.append(outputs.size(), getMultiDimIdentityMap(rank + reduced).getSliceMap(0, rank));
  SmallVector<utils::IteratorType> iterators(rank, utils::IteratorType::parallel);
  iterators.append(reduced, utils::IteratorType::reduction);
  auto build = [&](OpBuilder &inner, Location, ValueRange elements) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(inner.getBlock());
    linalg::YieldOp::create(*this, body(elements));
  };
  return linalg::GenericOp::create(*this, TypeRange(outputs), inputs, outputs, allMaps, iterators,
                                   build)
      ->getResults();
}

Indices Builder::getCounters(Point shape, size_t firstLoop) {
  Indices counters;
  for (auto [dim, extent] : llvm::enumerate(shape))
    counters.push_back(
        extent == 1 ? 0 : indices.counter(extent, linalg::IndexOp::create(*this, firstLoop + dim)));
  return counters;
}

Value Builder::generate(Type type, function_ref<Value(Point)> body) {
  Value output = empty(cast<ShapedType>(type).getShape(), getElementTypeOrSelf(type));
  return generic({}, {}, output, 0, [&](ValueRange) {
    return Values{body(getCounters(indices.shapeOf(output), 0))};
  })[0];
}

Values Builder::accumulate(ValueRange totals, Point terms,
                           function_ref<Values(Point, Point, ValueRange)> body) {
  Indices shape = indices.shapeOf(totals.front());
  // Linalg takes its loops' extents from operands, so the terms get one that is never read.
  Dims sizes = llvm::map_to_vector(terms, [](const Index &size) { return *size.getConstant(); });
  Value space = empty(sizes, getI8Type());
  AffineMap map =
      getMultiDimIdentityMap(shape.size() + terms.size()).getSliceMap(shape.size(), terms.size());
  return generic(space, map, totals, terms.size(), [&](ValueRange elements) {
    Indices index = getCounters(shape, 0);
    return body(index, getCounters(terms, shape.size()), elements.drop_front());
  });
}

Values Builder::loop(const Index &begin, const Index &end, ValueRange initial,
                     function_ref<Values(const Index &, ValueRange)> body) {
  if ((end - begin).getRange().max <= 0)
    return initial;
  if (end - begin == 1)
    return body(begin, initial);
  Values bounds = emitAll({begin, end, 1});
  auto op = scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2], initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  Index counter =
      indices.variable({begin.getRange().min, (end - 1).getRange().max}, op.getInductionVar());
  scf::YieldOp::create(*this, body(counter, op.getRegionIterArgs()));
  return op.getResults();
}

Values Builder::sweep(Point shape, ValueRange initial,
                      function_ref<Values(Point, ValueRange)> body) {
  if (shape.empty())
    return body({}, initial);
  return loop(0, shape.front(), initial, [&](const Index &first, ValueRange outer) {
    return sweep(shape.drop_front(), outer, [&](Point rest, ValueRange carried) {
      Indices point = {first};
      llvm::append_range(point, rest);
      return body(point, carried);
    });
  });
}

Values Builder::when(Point conditions, ValueRange otherwise, function_ref<Values()> body) {
  if (conditions.empty())
    return body();
  auto op = scf::IfOp::create(*this, TypeRange(otherwise), emitConditions(conditions),
                              /*addThenBlock=*/true, /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.thenBlock());
  scf::YieldOp::create(*this, body());
  setInsertionPointToEnd(op.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  return op.getResults();
}

} // namespace tenon::to_linalg
