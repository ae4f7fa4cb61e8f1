#include "Targets/Cpu/Contraction/Product.h"

#include "Core/Index/Trace.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tenon::contraction {

Index Axes::add(IndexContext &context, const Index &extent) {
  if (extent == 1)
    return 0;
  extents.push_back(extent);
  // Even where the range has one member, the dimension needs a variable of its own.
  return variables.emplace_back(
      context.variable({0, std::max<int64_t>((extent - 1).getRange().max, 1)}));
}

void Axes::append(const Axes &inner) {
  variables.append(inner.variables);
  extents.append(inner.extents);
}

/// `index` with `variables` at the row-major `position` of `extents`.
static Index substitute(Index index, ArrayRef<Index> variables, ArrayRef<Index> extents,
                        const Index &position) {
  if (llvm::none_of(variables, [&](const Index &variable) { return index.dependsOn(variable); }))
    return index;
  Indices values = position == 0 ? Indices(extents.size()) : delinearize(position, extents);
  for (auto [variable, value] : llvm::zip_equal(variables, values))
    index = index.substitute(variable, value);
  return index;
}

Index Axes::at(const Index &index, const Index &position) const {
  return substitute(index, variables, extents, position);
}

void Axes::sortBy(const Index &offset) {
  auto stepOf = [&](size_t axis) {
    std::optional<int64_t> stride = offset.getStride(variables[axis]);
    return stride ? std::abs(*stride) : std::numeric_limits<int64_t>::max();
  };
  auto order = llvm::to_vector(llvm::seq(variables.size()));
  llvm::sort(order, [&](size_t x, size_t y) {
    return std::pair(-stepOf(x), x) < std::pair(-stepOf(y), y);
  });
  Axes sorted;
  for (size_t axis : order) {
    sorted.variables.push_back(variables[axis]);
    sorted.extents.push_back(extents[axis]);
  }
  *this = sorted;
}

std::optional<Axes::Run> Axes::findRun(IndexContext &context, const Index &offset) const {
  if (variables.empty())
    return Run{1, 0, true};
  for (size_t first = 0; first < variables.size(); ++first) {
    ArrayRef<Index> inner = ArrayRef(extents).drop_front(first);
    Index position = Axes().add(context, product(inner));
    Index moved = substitute(offset, ArrayRef(variables).drop_front(first), inner, position);
    if (std::optional<int64_t> stride = moved.getStride(position))
      return Run{product(inner), *stride, first == 0};
  }
  return std::nullopt;
}

std::optional<int64_t> Axes::findStride(IndexContext &context, const Index &offset) const {
  std::optional<Run> run = findRun(context, offset);
  return run && run->isWhole ? std::optional(run->stride) : std::nullopt;
}

bool Axes::isContiguous(IndexContext &context, const Index &offset) const {
  std::optional<Run> run = findRun(context, offset);
  return run && run->stride == 1;
}

std::optional<int64_t> Axes::findPanelStride(IndexContext &context, const Index &offset,
                                             int64_t width) const {
  std::optional<int64_t> count = size().getConstant();
  if (!count || *count <= width)
    return std::nullopt;
  Index panel = context.counter(ceilDiv(*count, width)), member = context.counter(width);
  Index moved = at(offset, panel * width + member);
  std::optional<int64_t> stride = moved.getStride(panel);
  return moved.getStride(member) == 1 && stride > width ? stride : std::nullopt;
}

Operand Operand::of(Evaluator &b, Value tensor, ArrayRef<Index> index) {
  Type element = getElementTypeOrSelf(tensor);
  if (std::optional<Evaluator::Address> address = b.locate(tensor, index))
    return in(address->pointer, address->offset, element);
  // A conversion keeps the layout of its operand.
  Operation *producer = tensor.getDefiningOp();
  bool converts =
      producer && producer->hasTrait<OpTrait::Elementwise>() && producer->getNumOperands() == 1;
  Index offset = converts ? of(b, producer->getOperand(0), index).offset
                          : linearize(index, b.indices.shapeOf(tensor));
  return {element, {}, offset, tensor, Indices(index)};
}

Operand Operand::in(Value pointer, const Index &offset, Type element) {
  return {element, pointer, offset, {}, {}};
}

Product::Product(Evaluator &b, const Stage &stage, Value result, Type element)
    : b(b), stage(stage), result(result), element(element),
      width(b.target.vectorBytes / getBytes(element)) {}

void Product::setResultIndex(ArrayRef<Index> index) {
  resultIndex.assign(index);
  Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
  trace.define(result, index);
  stage.traceOutputs(b, trace, b.indices.shapeOf(result), index);

  // A long chain of dependent instructions runs faster beside others. More than one repay their
  // code where a loop repeats a small product, which then has nothing else to overlap with.
  constexpr double kLongChain = 80;
  epilogue.cost = trace.cost + trace.accesses.size();
  bool isAllThatRuns = stage.isRepeated && b.target.vectorRegisters >= 32 &&
                       cast<ShapedType>(result.getType()).getRank() == 1;
  epilogue.width = width * (trace.cost < kLongChain ? 1 : isAllThatRuns ? 4 : 2);

  for (const Trace::Access &access : trace.accesses) {
    const auto &[tensor, offset] = access.place;
    if (!access.isWrite)
      epilogue.accesses.push_back(
          Operand::of(b, tensor, delinearize(offset, b.indices.shapeOf(tensor))));
    for (const Stage::Output &output : stage.outputs)
      if (access.isWrite && output.tensor == tensor)
        epilogue.accesses.push_back(Operand::in(
            output.buffer.pointer, offset - output.buffer.origin, getElementTypeOrSelf(tensor)));
  }
}

Index Product::at(const Index &index, const Point &point) const {
  Index placed = rows.at(batch.at(index, point.batch), point.row);
  return depth.at(columns.at(placed, point.column), point.depth);
}

static Indices allAt(const Product &product, ArrayRef<Index> index, const Point &point) {
  return llvm::map_to_vector<4>(index, [&](const Index &one) { return product.at(one, point); });
}

static Value convert(Evaluator &b, Value value, Type from, Type to) {
  return from == to ? value : b.convert(value, from, to);
}

Value Product::read(const Operand &operand, const Point &point, int64_t width) const {
  return readAs(element, operand, point, width);
}

Value Product::readAs(Type type, const Operand &operand, const Point &point, int64_t width) const {
  Value value = operand.pointer
                    ? b.load(operand.pointer, at(operand.offset, point), operand.element)
                    : b.evaluate(operand.tensor, allAt(*this, operand.index, point));
  return b.splat(convert(b, value, operand.element, type), width);
}

void Product::finish(const Point &point, Value sums) const {
  Indices index = allAt(*this, resultIndex, point);
  b.define(result, index, convert(b, sums, element, getElementTypeOrSelf(result)));
  stage.storeOutputs(b, b.indices.shapeOf(result), index);
}

bool hasDefaultPrecision(ArrayAttr precisions) {
  return !precisions || llvm::all_of(precisions, [](Attribute precision) {
    return cast<stablehlo::PrecisionAttr>(precision).getValue() == stablehlo::Precision::DEFAULT;
  });
}

} // namespace tenon::contraction
