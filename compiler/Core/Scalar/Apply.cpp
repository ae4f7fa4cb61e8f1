#include "Core/Scalar/Apply.h"

#include "Core/Scalar/ElementOps.h"
#include "Core/Scalar/Lanes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

SmallVector<Value> tenon::applyRegion(ImplicitLocOpBuilder &b, Region &body, ValueRange arguments) {
  IRMapping values;
  values.map(body.getArguments(), arguments);
  auto operandsOf = [&](Operation &op) {
    return llvm::map_to_vector(op.getOperands(), [&](Value v) { return values.lookup(v); });
  };
  for (Operation &op : body.front().without_terminator()) {
    DenseElementsAttr constant;
    if (!matchPattern(&op, m_Constant(&constant))) {
      values.map(op.getResult(0), emitElementOp(b, &op, operandsOf(op)));
      continue;
    }
    Value value =
        emitElementConstant(b, constant.getSplatValue<Attribute>(), constant.getElementType());
    values.map(op.getResult(0), splatLanes(b, value, getWidth(arguments.front())));
  }
  return operandsOf(body.front().back());
}

Value tenon::applyElementOp(ImplicitLocOpBuilder &b, StringRef opName, ValueRange operands,
                            Type operandElement, Type resultElement) {
  // The mapping reads its instructions off an op, so make one that belongs nowhere.
  Block holder;
  Value operand = holder.addArgument(RankedTensorType::get({}, operandElement), b.getLoc());
  OperationState state(b.getLoc(), opName, SmallVector<Value>(operands.size(), operand),
                       RankedTensorType::get({}, resultElement));
  holder.push_back(Operation::create(state));
  return emitElementOp(b, &holder.front(), operands);
}
