#include "Phases/Partition/Transfers.h"

#include "Core/Ops/Reducers.h"
#include "Core/Ops/RuntimeCall.h"
#include "Dialect/Tenon/Tenon.h"
#include "runtime/devices/device.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static int64_t countBytes(Type tensor) {
  return cast<ShapedType>(tensor).getNumElements() * getElementBytes(getElementTypeOrSelf(tensor));
}

Network::Network(func::FuncOp function, Tuning::Transfers tuning) : grid(function), tuning(tuning) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  id = callRuntime(builder, function.getLoc(), "the id of one of several devices",
                   RuntimeKernel::DeviceId, builder.getDictionaryAttr({}), {},
                   RankedTensorType::get({}, builder.getI32Type()), /*hasEffects=*/false)
           .getResult(0);
}

TransferBuilder::TransferBuilder(OpBuilder &builder, Operation *op, Network &network)
    : TensorBuilder(builder, op), network(network) {
  auto native = dyn_cast<NativeCallOp>(op);
  subject = native ? native.getSubject().str() : "'" + op->getName().getStringRef().str() + "'";
}

ValueRange TransferBuilder::call(RuntimeKernel kernel, ValueRange operands, TypeRange results,
                                 Type message, ArrayRef<int32_t> devices,
                                 std::optional<int64_t> channel) {
  constexpr int64_t kChannels = TENON_CHANNEL_FIRST_SEND - TENON_CHANNEL_FIRST_COLLECTIVE;
  int64_t number = channel ? TENON_CHANNEL_FIRST_SEND + *channel
                           : TENON_CHANNEL_FIRST_COLLECTIVE + network.collectiveCount++ % kChannels;
  DictionaryAttr config = builder.getDictionaryAttr(
      {builder.getNamedAttr("bytes", builder.getI64IntegerAttr(countBytes(message))),
       builder.getNamedAttr("channel", builder.getI64IntegerAttr(number)),
       builder.getNamedAttr("devices", builder.getI32TensorAttr(devices))});
  return callRuntime(builder, loc, subject, kernel, config, operands, results, !isDroppable)
      .getResults();
}

Value TransferBuilder::lookUp(ArrayRef<int32_t> table) {
  if (llvm::all_equal(table))
    return scalar(builder.getI32Type(), table.front());
  if (llvm::equal(table, llvm::seq<int32_t>(table.size())))
    return network.id;
  return squeeze(dynamicSlice(constant(builder.getI32TensorAttr(table)), network.id, 1));
}

Value TransferBuilder::keepWhereEqual(Value left, Value right, Value value, Value otherwise) {
  return apply<SelectOp>(
      broadcast(compare(ComparisonDirection::EQ, left, right), getExtents(value)), value,
      otherwise ? otherwise : zeros(value.getType()));
}

Value TransferBuilder::keepWhereEqual(Value left, int64_t right, Value value, Value otherwise) {
  return keepWhereEqual(left, splatLike(left, right), value, otherwise);
}

Value TransferBuilder::split(Value value, int64_t dim, int64_t count) {
  Dims sizes(getSizes(value));
  sizes[dim] /= count;
  sizes.insert(sizes.begin() + dim, count);
  Dims order = getOtherDims(sizes.size(), dim);
  order.insert(order.begin(), dim);
  return transpose(reshapeTo(value, sizes), order);
}

Value TransferBuilder::join(Value pieces, Ints counts) {
  Ints piece = getSizes(pieces).drop_front();
  Dims apart, order, whole;
  llvm::copy_if(counts, std::back_inserter(apart), [](int64_t count) { return count > 1; });
  int64_t nextOuter = 0, nextInner = apart.size();
  for (auto [count, size] : llvm::zip_equal(counts, piece)) {
    if (count > 1)
      order.push_back(nextOuter++);
    order.push_back(nextInner++);
    whole.push_back(count * size);
  }
  llvm::append_range(apart, piece);
  return reshapeTo(transpose(reshapeTo(pieces, apart), order), whole);
}

Value TransferBuilder::join(Value pieces, int64_t dim) {
  Dims counts(getRank(pieces) - 1, 1);
  counts[dim] = getSizes(pieces).front();
  return join(pieces, counts);
}

Value TransferBuilder::share(RuntimeKernel kernel, Value value, Type piece, const Groups &groups) {
  RankedTensorType type = getStackedType(piece, groups.front().size());
  if (isEmptyTensor(type))
    return zeros(type);
  if (groups.size() == network.grid.size())
    return reshapeTo(value, type.getShape());
  Devices members;
  for (const Devices &group : groups)
    members.append(group);
  return call(kernel, value, type, piece, members).front();
}

Value TransferBuilder::gather(Value value, const Groups &groups) {
  return share(RuntimeKernel::Gather, value, value.getType(), groups);
}

Value TransferBuilder::scatter(Value pieces, const Groups &groups) {
  return share(RuntimeKernel::Scatter, pieces, getType(pieces).clone(getSizes(pieces).drop_front()),
               groups);
}

Value TransferBuilder::route(Value value, ArrayRef<int32_t> sources) {
  if (isEmptyTensor(value.getType()) || llvm::equal(sources, llvm::seq<int32_t>(sources.size())))
    return value;
  return call(RuntimeKernel::Route, value, value.getType(), value.getType(), sources).front();
}

void TransferBuilder::send(Value value, ArrayRef<int32_t> targets, int64_t channel) {
  if (!isEmptyTensor(value.getType()))
    call(RuntimeKernel::Send, value, {}, value.getType(), targets, channel);
}

Value TransferBuilder::receive(Type type, ArrayRef<int32_t> sources, int64_t channel) {
  if (isEmptyTensor(type))
    return zeros(type);
  return call(RuntimeKernel::Receive, {}, type, type, sources, channel).front();
}

Value TransferBuilder::fold(Value pieces, Combiner combine) {
  Type element = getElementType(pieces);
  if (combine.isArithmetic)
    pieces = convert(pieces, getSumType(element));
  for (int64_t count = 0; (count = getSizes(pieces).front()) > 1;) {
    Dims paired(getSizes(pieces));
    paired.front() = 2;
    paired.insert(paired.begin(), count / 2);
    Value pairs = reshapeTo(sliceAlong(pieces, 0, 0, count - count % 2), paired);
    Value left = pickAlong(pairs, 1, 0);
    SmallVector<Value> next = {combine.apply(left, pickAlong(pairs, 1, 1))};
    if (count % 2 != 0)
      next.push_back(sliceAlong(pieces, 0, count - 1, count));
    pieces = concatenate(next, 0);
  }
  return convert(pickAlong(pieces, 0, 0), element);
}

Value TransferBuilder::allReduceEqual(Value value, const Groups &groups, Combiner combine) {
  int64_t size = groups.front().size(), count = getType(value).getNumElements();
  if (size == 1 || count < size || countBytes(value.getType()) < network.tuning.minPiecewiseBytes)
    return fold(gather(value, groups), combine);
  Value flat = reshapeTo(value, count);
  // The filling is real data, since a reducer need not end on every input.
  if (count % size != 0)
    flat = concatenate({flat, sliceAlong(flat, 0, 0, size - count % size)}, 0);
  Value piece = fold(scatter(split(flat, 0, size), groups), combine);
  return reshapeTo(sliceAlong(join(gather(piece, groups), 0), 0, 0, count), getSizes(value));
}

Value TransferBuilder::allReduce(Value value, const Groups &groups, Combiner combine) {
  llvm::MapVector<size_t, Groups> bySize;
  Devices sizes(network.grid.size(), 0);
  for (const Devices &group : groups) {
    bySize[group.size()].push_back(group);
    for (int32_t device : group)
      sizes[device] = group.size();
  }
  Value result;
  for (const auto &[size, equal] : bySize) {
    Value reduced = allReduceEqual(value, equal, combine);
    result = result ? keepWhereEqual(lookUp(sizes), size, reduced, result) : reduced;
  }
  return result;
}

} // namespace tenon
