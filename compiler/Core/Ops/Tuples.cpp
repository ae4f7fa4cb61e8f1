#include "Core/Ops/Tuples.h"

#include "Core/Ops/Builder.h"

using namespace mlir;
using namespace tenon::stablehlo;

static Value getElement(OpBuilder &builder, Value tuple, unsigned index) {
  if (auto known = tuple.getDefiningOp<TupleOp>())
    return known->getOperand(index);
  Type type = cast<TupleType>(tuple.getType()).getType(index);
  return GetTupleElementOp::create(builder, tuple.getLoc(), type, tuple, index);
}

static void unpack(OpBuilder &builder, Value value, SmallVectorImpl<Value> &leaves) {
  auto tuple = dyn_cast<TupleType>(value.getType());
  if (!tuple)
    return leaves.push_back(value);
  for (unsigned index : llvm::seq<unsigned>(tuple.size()))
    unpack(builder, getElement(builder, value, index), leaves);
}

/// Builds a value of `type` from the front of `leaves`, which it consumes.
static Value pack(OpBuilder &builder, Location loc, Type type, ValueRange &leaves) {
  auto tuple = dyn_cast<TupleType>(type);
  if (!tuple) {
    Value leaf = leaves.front();
    leaves = leaves.drop_front();
    return leaf;
  }
  SmallVector<Value> elements;
  for (Type element : tuple.getTypes())
    elements.push_back(pack(builder, loc, element, leaves));
  return TupleOp::create(builder, loc, tuple, elements);
}

SmallVector<Type> tenon::getLeafTypes(TypeRange types) {
  SmallVector<Type> leaves;
  for (Type type : types) {
    if (auto tuple = dyn_cast<TupleType>(type))
      tuple.getFlattenedTypes(leaves);
    else
      leaves.push_back(type);
  }
  return leaves;
}

SmallVector<Value> tenon::unpackTuples(OpBuilder &builder, ValueRange values) {
  SmallVector<Value> leaves;
  for (Value value : values)
    unpack(builder, value, leaves);
  return leaves;
}

SmallVector<Value> tenon::packTuples(OpBuilder &builder, Location loc, TypeRange types,
                                     ValueRange leaves) {
  return llvm::map_to_vector(types, [&](Type type) { return pack(builder, loc, type, leaves); });
}

CustomCallOp tenon::spreadResults(CustomCallOp call) {
  auto tuple = call.getNumResults() == 1 ? dyn_cast<TupleType>(call.getType(0)) : nullptr;
  if (!tuple || llvm::any_of(tuple, llvm::IsaPred<TupleType>))
    return call;
  SmallVector<Attribute> aliases;
  for (auto alias : call.getOutputOperandAliases().getAsRange<OutputOperandAliasAttr>()) {
    ArrayRef<int64_t> path = alias.getOutputTupleIndices();
    if (path.empty())
      return call;
    // The path to an only result is empty.
    aliases.push_back(
        OutputOperandAliasAttr::get(call.getContext(), path.drop_front(tuple.size() == 1),
                                    alias.getOperandIndex(), alias.getOperandTupleIndices()));
  }
  IRRewriter rewriter(call);
  auto spread = cast<CustomCallOp>(recreate(rewriter, call, call.getInputs(), tuple.getTypes()));
  spread.setOutputOperandAliasesAttr(rewriter.getArrayAttr(aliases));
  for (Operation *user : llvm::make_early_inc_range(call->getUsers()))
    if (auto element = dyn_cast<GetTupleElementOp>(user);
        element && element.getType() == tuple.getType(element.getIndex()))
      rewriter.replaceOp(element, spread.getResult(element.getIndex()));
  if (!call->use_empty())
    call->replaceAllUsesWith(TupleOp::create(rewriter, call.getLoc(), tuple, spread.getResults()));
  call.erase();
  return spread;
}
