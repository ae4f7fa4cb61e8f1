#include "Core/Index/Index.h"
#include "Core/Ops/Invariant.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

const Atom *IndexContext::add(Atom atom) {
  atom.age = atoms.size();
  atom.context = this;
  for (const Index &operand : atom.operands)
    atom.width = std::max(atom.width, operand.getWidth());
  return &atoms.emplace_back(std::move(atom));
}

Index IndexContext::intern(Atom atom) {
  size_t hash = llvm::hash_combine(atom.kind, atom.value, atom.number,
                                   llvm::hash_combine_range(atom.operands));
  for (auto [_, known] : llvm::make_range(interned.equal_range(hash)))
    if (known->kind == atom.kind && known->value == atom.value && known->number == atom.number &&
        known->operands == atom.operands)
      return Index(known);
  return Index(interned.emplace(hash, add(std::move(atom)))->second);
}

Index IndexContext::variable(Interval range, Value value) {
  if (range.min >= range.max)
    return range.min;
  return Index(add({.kind = Atom::Variable, .value = value, .range = range}));
}

Index IndexContext::counter(const Index &extent, Value value) {
  return variable({0, (extent - 1).getRange().max}, value);
}

Indices IndexContext::counters(ArrayRef<Index> shape) {
  return llvm::map_to_vector<4>(shape, [&](const Index &extent) { return counter(extent); });
}

Index IndexContext::lanes(int64_t width) {
  if (width == 1)
    return 0;
  return intern({.kind = Atom::Lane, .number = width, .range = {0, width - 1}, .width = width});
}

Index IndexContext::lookup(Value tensor, ArrayRef<Index> index) {
  Type element = getElementTypeOrSelf(tensor);
  int64_t bound = int64_t(1) << std::min(element.getIntOrFloatBitWidth(), 60U);
  Interval range{element.isUnsignedInteger() ? 0 : -bound, bound};
  return intern({.kind = Atom::Lookup,
                 .operands = SmallVector<Index, 2>(index),
                 .value = tensor,
                 .range = range});
}

Index IndexContext::fromExtent(AffineExpr extent) {
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return constant.getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(extent))
    return intern({.kind = Atom::Symbol, .number = symbol.getPosition(), .range = {.min = 0}});
  auto binary = cast<AffineBinaryOpExpr>(extent);
  Index a = fromExtent(binary.getLHS()), b = fromExtent(binary.getRHS());
  switch (extent.getKind()) {
  case AffineExprKind::Add:
    return a + b;
  case AffineExprKind::Mul:
    return a * b;
  case AffineExprKind::Mod:
    return mod(a, b);
  case AffineExprKind::CeilDiv:
    return ceilDiv(a, b);
  default:
    return floorDiv(a, b);
  }
}

Indices IndexContext::shapeOf(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.hasStaticShape())
    return Indices(type.getShape().begin(), type.getShape().end());
  return llvm::map_to_vector<4>(getExtents(type),
                                [&](AffineExpr extent) { return fromExtent(extent); });
}

static AffineExpr toExtent(const Atom &atom, MLIRContext *context) {
  if (atom.kind == Atom::Symbol)
    return getAffineSymbolExpr(atom.number, context);
  ensure(atom.kind == Atom::Product || atom.kind == Atom::Quotient, UnknownLoc::get(context),
         "a dynamic size only to add, multiply and divide symbols");
  AffineExpr a = toExtent(atom.operands[0], context), b = toExtent(atom.operands[1], context);
  return atom.kind == Atom::Product ? a * b : a.floorDiv(b);
}

AffineExpr tenon::toExtent(const Index &extent, MLIRContext *context) {
  AffineExpr sum = getAffineConstantExpr(extent.getConstantTerm(), context);
  for (auto [atom, factor] : extent.getTerms())
    sum = sum + ::toExtent(*atom, context) * factor;
  return sum;
}
