#include "Dialect/Tenon/Tenon.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace tenon;

LogicalResult EntryOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!symbols.lookupNearestSymbolFrom<FunctionOpInterface>(*this, getFunctionAttr()))
    return emitOpError("names no function: ") << getFunctionAttr();
  return success();
}

LogicalResult RunOp::verifySymbolUses(SymbolTableCollection &symbols) {
  Operation *callee = symbols.lookupNearestSymbolFrom(*this, getKernelAttr());
  size_t expected = 0;
  if (auto kernel = dyn_cast_if_present<KernelOp>(callee))
    expected = kernel.getBody()->getNumArguments() + kernel.getBody()->back().getNumOperands() -
               getUpdates().size();
  else if (auto function = dyn_cast_if_present<FunctionOpInterface>(callee))
    expected = function.getNumArguments();
  else
    return emitOpError("names no kernel: ") << getKernelAttr();
  if (getNumOperands() != expected)
    return emitOpError("expected ") << expected << " buffers, found " << getNumOperands();
  return success();
}
