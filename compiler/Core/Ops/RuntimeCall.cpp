#include "Core/Ops/RuntimeCall.h"

#include "Core/Ops/Queries.h"

using namespace mlir;
using namespace tenon;

NativeCallOp tenon::callRuntime(OpBuilder &builder, Location loc, StringRef subject,
                                RuntimeKernel kernel, DictionaryAttr config, ValueRange operands,
                                TypeRange results, bool hasEffects) {
  auto getLayouts = [&](TypeRange types) {
    return builder.getArrayAttr(llvm::map_to_vector(types, [&](Type type) -> Attribute {
      return builder.getDenseI64ArrayAttr(getOtherDims(cast<ShapedType>(type).getRank(), {}));
    }));
  };
  return NativeCallOp::create(builder, loc, results, subject, int64_t(kernel), config, operands,
                              ValueRange(), getLayouts(operands), getLayouts(results),
                              Dims(results.size(), -1), hasEffects);
}
