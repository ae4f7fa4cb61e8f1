#include "tenon/NamedOpView.h"

#include "Core/Ops/Tuples.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace tenon;

static DictionaryAttr getConfiguration(stablehlo::CustomCallOp call) {
  Attribute config = call.getBackendConfigAttr();
  if (auto typed = dyn_cast_if_present<DictionaryAttr>(config))
    return typed;
  NamedAttrList attributes(call->getAttrOfType<DictionaryAttr>(kBackendConfigAttrName));
  if (config && !cast<StringAttr>(config).empty())
    attributes.set("backend_config", config);
  return attributes.getDictionary(call.getContext());
}

NamedOpView::NamedOpView(Operation *op) {
  func::FuncOp decomposition;
  if (auto composite = dyn_cast<stablehlo::CompositeOp>(op)) {
    name = composite.getName();
    version = int32_t(composite.getVersion());
    attributes = composite.getCompositeAttributes();
    decomposition =
        SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, composite.getDecompositionAttr());
  } else {
    auto call = cast<stablehlo::CustomCallOp>(op);
    name = call.getCallTargetName();
    attributes = getConfiguration(call);
  }
  auto shapes = op->getAttrOfType<DenseIntElementsAttr>("indices_of_shape_operands");
  for (auto [index, operand] : llvm::enumerate(op->getOperands()))
    if (decomposition ? !decomposition.getArgAttr(index, kGlobalConstantAttrName)
                      : !shapes || !llvm::is_contained(shapes, index))
      operands.push_back(operand);
  operandLeaves = getLeafTypes(ValueRange(operands).getTypes());
  resultLeaves = getLeafTypes(op->getResultTypes());
}
