#include "Codegen/Kernel/Stage.h"

#include "Core/Index/Trace.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

static Index getOffset(Evaluator &b, const Stage::Output &output, ArrayRef<Index> index) {
  return linearize(index, b.indices.shapeOf(output.tensor)) - output.buffer.origin;
}

Value Stage::Output::load(Evaluator &b, ArrayRef<Index> index) const {
  return b.load(buffer.pointer, getOffset(b, *this, index), getElementTypeOrSelf(tensor));
}

void Stage::Output::store(Evaluator &b, Value element, ArrayRef<Index> index) const {
  b.store(element, buffer.pointer, getOffset(b, *this, index), getElementTypeOrSelf(tensor));
}

static void forOutputsAt(const Stage &stage, IndexContext &context, ArrayRef<Index> shape,
                         ArrayRef<Index> index,
                         function_ref<void(const Stage::Output &, ArrayRef<Index>)> visit) {
  for (const Stage::Output &output : stage.outputs) {
    Indices own = context.shapeOf(output.tensor);
    if (product(own) == product(shape))
      visit(output, reshapeIndex(index, shape, own));
  }
}

void Stage::storeOutputs(Evaluator &b, ArrayRef<Index> shape, ArrayRef<Index> index) const {
  // The evaluator remembers the elements, so that nothing is loaded after the first store.
  if (isInPlace)
    forOutputsAt(*this, b.indices, shape, index,
                 [&](const Output &output, ArrayRef<Index> at) { b.evaluate(output.tensor, at); });
  forOutputsAt(*this, b.indices, shape, index, [&](const Output &output, ArrayRef<Index> at) {
    output.store(b, b.evaluate(output.tensor, at), at);
  });
}

void Stage::traceOutputs(Evaluator &b, Trace &trace, ArrayRef<Index> shape,
                         ArrayRef<Index> index) const {
  forOutputsAt(*this, b.indices, shape, index, [&](const Output &output, ArrayRef<Index> at) {
    trace.read(output.tensor, at);
    trace.write(output.tensor, at);
  });
}
