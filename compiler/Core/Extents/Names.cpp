// JAX passes each symbolic dimension to the traced function, as an argument that bears its name.
#include "Core/Extents/Rules.h"
#include "Dialect/Tenon/Formulas.h"
#include "tenon/JaxAttributes.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

void nameExtents(func::FuncOp entry, const SymbolTable &symbols) {
  DenseMap<unsigned, SmallVector<StringRef>> names;
  for (func::CallOp call : entry.getOps<func::CallOp>()) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee.getName().starts_with("_wrapped_jax_export_main"))
      continue;
    for (auto [number, operand] : llvm::enumerate(call.getOperands())) {
      auto name = callee.getArgAttrOfType<StringAttr>(number, kGlobalConstantAttrName);
      Value value = operand;
      while (auto convert = value.getDefiningOp<ConvertOp>())
        value = convert.getOperand();
      auto size = value.getDefiningOp<GetDimensionSizeOp>();
      auto argument = size ? dyn_cast<BlockArgument>(size.getOperand()) : nullptr;
      if (!name || !argument)
        continue;
      SmallVector<StringRef> &dimensions = names[argument.getArgNumber()];
      dimensions.resize(getRank(argument));
      dimensions[size.getDimension()] = name;
    }
  }
  for (auto &[argument, dimensions] : names)
    entry.setArgAttr(argument, kExtentNamesAttrName, Builder(entry).getStrArrayAttr(dimensions));
}

} // namespace tenon
