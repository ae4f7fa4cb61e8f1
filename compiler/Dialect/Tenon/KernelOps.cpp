#include "Dialect/Tenon/Tenon.h"

using namespace mlir;
using namespace tenon;

static YieldOp findYield(Block *body) {
  return body->empty() ? YieldOp() : dyn_cast<YieldOp>(body->back());
}

LogicalResult KernelOp::verifyRegions() {
  if (!findYield(getBody()))
    return emitOpError("must end with tenon.yield");
  bool isRow = getKind() == KernelKind::Row;
  if (isRow != getRows().has_value())
    return emitOpError("must count its rows if, and only if, its kind is row");
  for (Operation &op : getBody()->without_terminator())
    if (isa<StageOp>(op) != isRow)
      return emitOpError("must hold stages if, and only if, its kind is row");
  return success();
}

LogicalResult StageOp::verifyRegions() {
  YieldOp yield = findYield(getBody());
  if (!yield || yield.getOperandTypes() != getResultTypes())
    return emitOpError("must yield its result types ") << getResultTypes();
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("names no kernel: ") << getKernelAttr();
  TypeRange arguments = kernel.getBody()->getArgumentTypes();
  TypeRange yielded = kernel.getBody()->back().getOperandTypes();
  if (arguments != getOperandTypes() || yielded != getResultTypes())
    return emitOpError("expected the kernel's type ")
           << FunctionType::get(getContext(), arguments, yielded);
  size_t updates = getUpdates();
  if (updates > std::min(arguments.size(), yielded.size()) ||
      arguments.take_front(updates) != yielded.take_front(updates))
    return emitOpError("must update operands of its results' types");
  return success();
}

LogicalResult ScanOp::verify() {
  RankedTensorType type = getInput().getType();
  if (getDimension() < 0 || getDimension() >= type.getRank())
    return emitOpError("expected a dimension below ")
           << type.getRank() << ", found " << getDimension();
  SmallVector<Type> scalars(2, RankedTensorType::get({}, type.getElementType()));
  if (getBody()->getArgumentTypes() != TypeRange(scalars))
    return emitOpError("expected a body that takes two ") << scalars.front();
  return success();
}

LogicalResult DftOp::verify() {
  RankedTensorType signal = getSignalType();
  int64_t dim = getDimension();
  if (dim < 0 || dim >= signal.getRank() ||
      !ShapedType::isStaticShape(signal.getShape().drop_front(dim)))
    return emitOpError("expected static dimensions from ") << dim << " on, found " << signal;
  if (getLength() < 1)
    return emitOpError("expected a length of at least 1, found ") << getLength();
  SmallVector<int64_t> shape(signal.getShape());
  Type element = signal.getElementType();
  if (isReal()) {
    if (dim != signal.getRank() - 1)
      return emitOpError("expected real points along the last dimension, found them along ") << dim;
    shape[dim] = shape[dim] / 2 + 1;
    element = ComplexType::get(element);
  }
  RankedTensorType spectrum = (getInverse() ? getInput() : getResult()).getType();
  if (spectrum.getShape() != ArrayRef(shape) || spectrum.getElementType() != element ||
      !isa<ComplexType>(element))
    return emitOpError("expected the spectrum of ") << signal << ", found " << spectrum;
  return success();
}
