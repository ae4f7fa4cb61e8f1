#include "Codegen/Kernel/Evaluator.h"

#include "Codegen/Kernel/Choices.h"
#include "Codegen/Kernel/Memory.h"
#include "Codegen/Kernel/Shuffles.h"
#include "Codegen/Kernel/Sums.h"
#include "Core/Index/Arithmetic.h"
#include "Core/Index/ExactSources.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/Apply.h"
#include "Core/Scalar/ElementOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

static Value emitSplatConstant(Evaluator &b, stablehlo::ConstantOp op) {
  auto value = cast<DenseElementsAttr>(op.getValue());
  return emitElementConstant(b, value.getSplatValue<Attribute>(), value.getElementType());
}

static Value emitIota(Evaluator &b, const Index &coordinate, Type element) {
  // Vector units convert 32-bit integers far more cheaply.
  Type counter = coordinate.getRange().max <= INT32_MAX ? b.getI32Type() : b.getI64Type();
  return b.convert(b.convert(b.emit(coordinate), b.getI64Type(), counter), counter, element);
}

void Evaluator::define(Value tensor, ArrayRef<Index> index, Value element) {
  remember({tensor, linearize(index, indices.shapeOf(tensor))}, element);
}

Value Evaluator::loadComponent(const Place &place, const Buffer &buffer) {
  Type element = getElementTypeOrSelf(place.tensor);
  int64_t width = place.offset.getWidth();
  Index lanes = indices.lanes(width);
  int64_t stride = place.offset.getStride(lanes).value_or(0), count = std::abs(stride);
  if (!isShuffledStride(target, count, element, width))
    return nullptr;
  Index lowest = place.offset.substitute(lanes, stride > 0 ? 0 : width - 1);
  std::optional<int64_t> component = mod(lowest, count).getConstant();
  // The other components are in bounds if the buffer holds whole groups.
  if (!component || mod(indices.sizeOf(place.tensor), count) != 0 || mod(buffer.origin, count) != 0)
    return nullptr;
  // Masks cannot be shuffled, so booleans stay bytes until they have been taken apart.
  bool isBoolean = element.isInteger(1);
  Values pieces;
  for (int64_t number : llvm::seq(count)) {
    Place piece{place.tensor, lowest - *component + number * width + lanes};
    Index offset = piece.offset - buffer.origin;
    if (!isBoolean && !recall(piece))
      remember(piece, load(buffer.pointer, offset, element));
    pieces.push_back(isBoolean ? load(buffer.pointer, offset, getStorageType(element))
                               : recall(piece));
  }
  Value vector = deinterleave(*this, pieces, *component);
  if (isBoolean)
    vector = fromStorage(*this, vector, element);
  return stride > 0 ? vector : pickLanes(vector, llvm::to_vector(llvm::reverse(llvm::seq(width))));
}

Value Evaluator::evaluate(Value tensor, ArrayRef<Index> index) {
  Place place{tensor, linearize(index, indices.shapeOf(tensor))};
  if (Value known = recall(place))
    return known;
  Value element;
  if (auto found = buffers.find(tensor); found != buffers.end()) {
    Buffer buffer = found->second;
    element = loadComponent(place, buffer);
    if (!element)
      element = load(buffer.pointer, place.offset - buffer.origin, getElementTypeOrSelf(tensor));
  } else {
    element = compute(tensor, index);
  }
  remember(place, element);
  return element;
}

static Indices pickLane(IndexContext &context, ArrayRef<Index> index, const Index &lane) {
  Index lanes = context.lanes(getWidth(index));
  return llvm::map_to_vector<4>(index, [&](const Index &x) { return x.substitute(lanes, lane); });
}

Value Evaluator::move(Operation *op, ArrayRef<Index> index) {
  Value result = op->getResult(0);
  SmallVector<Source, 2> exact = getExactSources(op, index, indices);
  auto readLane = [&](const Index &lane) {
    return evaluate(result, pickLane(indices, index, lane));
  };
  auto read = [&](ArrayRef<Source> sources) {
    if (sources.size() == 1)
      return evaluate(sources[0].tensor, sources[0].index);
    if (hasMovingBounds(indices, sources))
      return chooseAtRunTime(*this, sources, getWidth(index), readLane);
    return choose(getSources(op, index, indices), getElementTypeOrSelf(result), getWidth(index));
  };
  return readAcrossQuotient(*this, index, exact, read, [&] { return read(exact); });
}

Value Evaluator::compute(Value tensor, ArrayRef<Index> index) {
  Operation *op = tensor.getDefiningOp();
  ensure(op, getLoc(), "a buffer for each of a kernel's arguments");
  Type element = getElementTypeOrSelf(tensor);
  if (auto constant = dyn_cast<stablehlo::ConstantOp>(op))
    return emitSplatConstant(*this, constant);
  if (auto iota = dyn_cast<stablehlo::IotaOp>(op))
    return emitIota(*this, index[iota.getIotaDimension()], element);
  if (movesData(op))
    return move(op, index);
  if (accumulates(op)) {
    Values totals = reduce(op, index);
    for (auto [result, total] : llvm::zip_equal(op->getResults(), totals))
      define(result, index, total);
    return totals[cast<OpResult>(tensor).getResultNumber()];
  }
  ensure(stablehlo::isElementOp(op), op->getLoc(), "this op's result to be stored");
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(evaluate(operand, getOperandIndex(operand, index)));
  matchWidths(operands);
  return emitElementOp(*this, op, operands);
}

Value Evaluator::evaluateUnlessEmpty(const Source &source, int64_t width) {
  Indices conditions;
  for (const Index &extent : indices.shapeOf(source.tensor))
    if (extent.getRange().min < 1)
      conditions.push_back(extent - 1);
  if (conditions.empty())
    return evaluate(source.tensor, source.index);
  Type element = getElementTypeOrSelf(source.tensor);
  auto read = [&] { return Values{splat(evaluate(source.tensor, source.index), width)}; };
  auto skip = [&] { return Values{splat(convert(emit(0), getI64Type(), element), width)}; };
  return branch(emitConditions(conditions), getVectorType(getScalarType(element), width), read,
                skip)
      .front();
}

Value Evaluator::choose(ArrayRef<Source> sources, Type element, int64_t width) {
  if (sources.size() == 1)
    return evaluateUnlessEmpty(sources[0], width);
  ArrayRef<Source> front = sources.take_front(sources.size() / 2);
  ArrayRef<Source> back = sources.drop_front(front.size());
  Value isFront = emitConditions(front.back().conditions);

  // Sources are in bounds even when they are not meant, and padding is not worth a branch.
  if (getWidth(isFront) > 1 || back.back().index.empty()) {
    Value first = choose(front, element, width);
    return select(isFront, first, choose(back, element, width));
  }
  Type type = getVectorType(getScalarType(element), width);
  auto side = [&](ArrayRef<Source> part) {
    return [=, this] { return Values{splat(choose(part, element, width), width)}; };
  };
  return branch(isFront, type, side(front), side(back)).front();
}

Values Evaluator::reduce(Operation *op, ArrayRef<Index> index) {
  bool hasReducer = op->getNumRegions() > 0;
  Values totals;
  SmallVector<Type> sums(op->getNumResults());
  if (hasReducer) {
    for (Value initial : op->getOperands().drop_front(op->getNumResults()))
      totals.push_back(evaluate(initial, {}));
    sums.front() = Reducer(op->getRegion(0)).getBlockedType();
  } else {
    totals.push_back(convert(emit(0), getI64Type(), getSumType(op)));
    sums.front() = getSumType(op).isInteger() ? nullptr : getSumType(op);
  }
  for (Value &total : totals)
    total = splat(total, getWidth(index));

  totals = Totals::sweep(
      *this, sums, getTermShape(op, indices), totals,
      [&](ArrayRef<Index> point, ValueRange sofar) { return addTerm(op, index, point, sofar); });
  if (!hasReducer)
    totals[0] = convert(totals[0], getSumType(op), getElementTypeOrSelf(op->getResult(0)));
  return totals;
}

Values Evaluator::readWindowAtRunTime(Operation *op, ArrayRef<Index> index, ArrayRef<Index> point) {
  auto window = dyn_cast<stablehlo::ReduceWindowOp>(op);
  if (!window)
    return {};
  SmallVector<Source, 2> inputs = getExactTerm(window, index, point, indices);
  if (!hasMovingBounds(indices, inputs.front()))
    return {};
  Values terms;
  for (size_t number : llvm::seq(inputs.size())) {
    Source padding{window.getInitValues()[number]};
    auto readLane = [&](const Index &lane) {
      Source input = getTerm(op, pickLane(indices, index, lane), point, indices)[number];
      return choose({input, padding}, getElementTypeOrSelf(input.tensor), 1);
    };
    terms.push_back(chooseAtRunTime(*this, {inputs[number], padding}, getWidth(index), readLane));
  }
  return terms;
}

Values Evaluator::addTerm(Operation *op, ArrayRef<Index> index, ArrayRef<Index> point,
                          ValueRange totals) {
  if (Values terms = readWindowAtRunTime(op, index, point); !terms.empty()) {
    terms.insert(terms.begin(), totals.begin(), totals.end());
    return apply(op->getRegion(0), terms);
  }
  SmallVector<Source, 2> sources = getTerm(op, index, point, indices);
  Values terms;
  for (const Source &source : sources)
    terms.push_back(sources.front().conditions.empty()
                        ? evaluate(source.tensor, source.index)
                        : evaluateUnlessEmpty(source, getWidth(source.index)));
  ArrayRef<Index> conditions = sources.front().conditions;
  Value isInside = conditions.empty() ? Value() : emitConditions(conditions);

  if (op->getNumRegions() > 0) {
    // A window is padded with the initial values.
    Values arguments = totals;
    for (auto [term, initial] : llvm::zip_equal(terms, op->getOperands().drop_front(terms.size())))
      arguments.push_back(isInside ? select(isInside, term, evaluate(initial, {})) : term);
    return apply(op->getRegion(0), arguments);
  }
  Type type = getSumType(op);
  for (auto [term, source] : llvm::zip_equal(terms, sources))
    term = convert(term, getElementTypeOrSelf(source.tensor), type);
  matchWidths(terms);
  Value term = applyElementOp(*this, stablehlo::MulOp::getOperationName(), terms, type, type);
  Value sum = applyElementOp(*this, stablehlo::AddOp::getOperationName(),
                             {totals[0], splat(term, getWidth(totals[0]))}, type, type);
  return {isInside ? select(isInside, sum, totals[0]) : sum};
}

Values Evaluator::apply(Region &body, ValueRange arguments) {
  Values widened = arguments;
  matchWidths(widened);
  return applyRegion(*this, body, widened);
}

Value Evaluator::convert(Value value, Type fromElement, Type toElement) {
  if (fromElement == toElement)
    return value;
  return applyElementOp(*this, stablehlo::ConvertOp::getOperationName(), value, fromElement,
                        toElement);
}

Value Evaluator::emitLookup(const Atom &atom) {
  Type element = getElementTypeOrSelf(atom.value);
  Value value = convert(evaluate(atom.value, atom.operands), element, getI64Type());
  return emitLookupAtom(*this, atom, value,
                        [&](int64_t number) { return splat(emit(number), getWidth(value)); });
}

std::optional<Evaluator::Address> Evaluator::locate(Value tensor, ArrayRef<Index> index) {
  if (auto found = buffers.find(tensor); found != buffers.end()) {
    Index position = linearize(index, indices.shapeOf(tensor));
    return Address{found->second.pointer, position - found->second.origin};
  }
  Operation *op = tensor.getDefiningOp();
  if (!isView(op) && !isa<stablehlo::DynamicSliceOp>(op))
    return std::nullopt;
  Source source = getSources(op, index, indices).front();
  return locate(source.tensor, source.index);
}
