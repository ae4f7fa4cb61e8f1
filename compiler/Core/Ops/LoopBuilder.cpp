#include "Core/Ops/LoopBuilder.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using Values = LoopBuilder::Values;

Value LoopBuilder::isBelow(Value position, int64_t limit) {
  return both(atLeast(position, splatLike(position, 0)),
              less(position, splatLike(position, limit)));
}

Values LoopBuilder::loop(Value count, ValueRange inits, Body body) {
  Values operands(inits);
  operands.push_back(index(0));
  SmallVector<Type> types(ValueRange(operands).getTypes());
  SmallVector<Location> locations(types.size(), loc);
  auto op = WhileOp::create(builder, loc, types, operands);

  OpBuilder::InsertionGuard guard(builder);
  ValueRange arguments = builder.createBlock(&op.getCond(), {}, types, locations)->getArguments();
  ReturnOp::create(builder, loc, less(arguments.back(), count));
  arguments = builder.createBlock(&op.getBody(), {}, types, locations)->getArguments();
  Values next = body(arguments.back(), arguments.drop_back());
  next.push_back(with<AddOp>(arguments.back(), 1));
  ReturnOp::create(builder, loc, next);
  return op.getResults().drop_back();
}

Values LoopBuilder::loop(int64_t count, ValueRange inits, Body body) {
  if (count == 0)
    return inits;
  return count == 1 ? body(index(0), inits) : loop(index(count), inits, body);
}

Values LoopBuilder::when(Value test, function_ref<Values()> body, ValueRange otherwise) {
  auto op = IfOp::create(builder, loc, otherwise.getTypes(), test);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&op.getTrueBranch());
  ReturnOp::create(builder, loc, body());
  builder.createBlock(&op.getFalseBranch());
  ReturnOp::create(builder, loc, otherwise);
  return op.getResults();
}

Values LoopBuilder::call(Region &region, ValueRange arguments) {
  IRMapping values;
  values.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, values);
  return llvm::map_to_vector(getTerminator(region)->getOperands(),
                             [&](Value value) { return values.lookupOrDefault(value); });
}

Value LoopBuilder::regroup(Value value, ArrayRef<Dims> groups) {
  Dims order, sizes;
  for (const Dims &group : groups) {
    order.append(group);
    sizes.push_back(llvm::product_of(pick(getSizes(value), group)));
  }
  return reshape(transpose(value, order), getShape(sizes));
}

Value LoopBuilder::load(Value value, Value position, int64_t dim) {
  Values starts(getRank(value), index(0));
  Dims sizes(getSizes(value));
  starts[dim] = position;
  sizes[dim] = 1;
  return reshape(dynamicSlice(value, starts, sizes),
                 getShape(pick(sizes, getOtherDims(sizes.size(), dim))));
}

Value LoopBuilder::store(Value value, Value slice, Value position, int64_t dim) {
  Values starts(getRank(value), index(0));
  Dims sizes(getSizes(value));
  starts[dim] = position;
  sizes[dim] = 1;
  return dynamicUpdateSlice(value, reshape(slice, getShape(sizes)), starts);
}

Values LoopBuilder::loadEach(ValueRange values, Value position, int64_t dim) {
  return llvm::map_to_vector(values, [&](Value value) { return load(value, position, dim); });
}

Values LoopBuilder::storeEach(ValueRange values, ValueRange slices, Value position, int64_t dim) {
  Values stored;
  for (auto [value, slice] : llvm::zip_equal(values, slices))
    stored.push_back(store(value, slice, position, dim));
  return stored;
}

} // namespace tenon
