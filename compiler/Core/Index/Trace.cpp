#include "Core/Index/Trace.h"

#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;

Place Trace::getPlace(Value tensor, ArrayRef<Index> index) {
  return {tensor, linearize(index, context.shapeOf(tensor))};
}

void Trace::noteType(Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  wideMajority += getElementBytes(element) > 4 ? 1 : -1;
}

int64_t Trace::getLanes(int64_t bytes) const { return bytes / (wideMajority > 0 ? 8 : 4); }

void Trace::compute(const Index &index) {
  computed.push_back(index);
  index.walk([&](const Atom &atom) {
    if (atom.kind == Atom::Lookup)
      read(atom.value, atom.operands);
  });
}

void Trace::define(Value tensor, ArrayRef<Index> index) { seen.insert(getPlace(tensor, index)); }

void Trace::read(Value tensor, ArrayRef<Index> index) {
  Place place = getPlace(tensor, index);
  if (!seen.insert(place).second)
    return;
  noteType(tensor);
  if (!isStored(tensor))
    return readResult(tensor.getDefiningOp(), index);
  accesses.push_back({place, repeats, /*isWrite=*/false, share});
  compute(place.offset);
}

void Trace::read(const Source &source) {
  for (const Index &condition : source.conditions) {
    choices.push_back(condition);
    compute(condition);
  }
  read(source.tensor, source.index);
}

void Trace::charge(double instructions) {
  cost += repeats * instructions;
  spared += repeats * instructions * (1 - share);
}

void Trace::readSources(Operation *op, ArrayRef<Index> index) {
  SmallVector<Source, 2> sources = getSources(op, index, context);
  auto weigh = [&](const Source &source) { return estimate(context.sizeOf(source.tensor)); };
  double total =
      isa<stablehlo::ConcatenateOp>(op) ? llvm::sum_of(llvm::map_range(sources, weigh)) : 0;
  for (const Source &source : sources) {
    llvm::SaveAndRestore part(share, total > 0 ? share * weigh(source) / total : share);
    read(source);
  }
}

void Trace::readResult(Operation *op, ArrayRef<Index> index) {
  if (stablehlo::isElementOp(op)) {
    charge(getElementOpCost(op));
    for (Value operand : op->getOperands())
      read(operand, getOperandIndex(operand, index));
  } else if (movesData(op)) {
    readSources(op, index);
  } else if (auto iota = dyn_cast<stablehlo::IotaOp>(op)) {
    charge(1);
    compute(index[iota.getIotaDimension()]);
  } else if (accumulates(op)) {
    Indices shape = getTermShape(op, context);
    for (Value result : op->getResults())
      define(result, index);
    for (Value initial :
         op->getOperands().drop_front(op->getNumRegions() ? op->getNumResults() : 2))
      read(initial, {});
    llvm::SaveAndRestore perTerm(repeats, repeats * estimate(product(shape)));
    for (const Source &source : getTerm(op, index, context.counters(shape), context))
      read(source);
    charge(1);
    for (Region &reducer : op->getRegions())
      apply(reducer);
  }
}

void Trace::write(Value tensor, ArrayRef<Index> index) {
  noteType(tensor);
  Place place = getPlace(tensor, index);
  accesses.push_back({place, repeats, /*isWrite=*/true, share});
  compute(place.offset);
}

void Trace::branch(ArrayRef<Index> conditions) {
  for (const Index &condition : conditions) {
    branches.push_back(condition);
    compute(condition);
  }
}

void Trace::apply(Region &body) {
  for (Operation &op : body.front().without_terminator()) {
    noteType(op.getResult(0));
    if (stablehlo::isElementOp(&op))
      charge(getElementOpCost(&op));
  }
}
