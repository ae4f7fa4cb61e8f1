#include "Phases/Plan/Overwriting.h"

#include "Core/Index/Trace.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

bool tenon::mayOverwrite(KernelOp kernel, unsigned result, unsigned argument) {
  ValueRange results = kernel.getBody()->back().getOperands();
  Value written = results[result], read = kernel.getBody()->getArgument(argument);
  IndexContext context;
  if (kernel.getKind() != KernelKind::Loop || context.sizeOf(written) != context.sizeOf(read) ||
      getElementBytes(getElementTypeOrSelf(written)) != getElementBytes(getElementTypeOrSelf(read)))
    return false;
  return llvm::all_of(results, [&](Value output) {
    Indices shape = context.shapeOf(output), index = context.counters(shape);
    Trace trace(context, llvm::IsaPred<BlockArgument>);
    trace.read(output, index);
    return llvm::all_of(trace.accesses, [&](const Trace::Access &access) {
      return access.place.tensor != read || access.place.offset == linearize(index, shape);
    });
  });
}
