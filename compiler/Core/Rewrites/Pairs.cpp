#include "Core/Rewrites/Pairs.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Builder.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

static double countElements(Value tensor) {
  IndexContext context;
  return estimate(context.sizeOf(tensor));
}

/// The reads of broadcasts by the element ops that compute the terms of `op` and nothing else.
/// Nothing if the terms come from any other tensor.
static std::optional<SmallVector<OpOperand *>> findBroadcasts(ReduceOp op) {
  SmallVector<OpOperand *> reads, pending = {&op->getOpOperand(0)};
  DenseSet<Operation *> members = {op};
  while (!pending.empty()) {
    OpOperand *read = pending.pop_back_val();
    Operation *source = read->get().getDefiningOp();
    if (getRank(read->get()) == 0 || isa_and_present<IotaOp>(source))
      continue;
    if (isa_and_present<BroadcastInDimOp>(source))
      reads.push_back(read);
    else if (!source || !isElementOp(source))
      return std::nullopt;
    else if (members.insert(source).second)
      llvm::append_range(pending, llvm::make_pointer_range(source->getOpOperands()));
  }
  auto isMember = [&](Operation *user) { return members.contains(user); };
  for (Operation *member : members)
    if (member != op && !llvm::all_of(member->getUsers(), isMember))
      return std::nullopt;
  return reads;
}

/// The same tensor, broadcast from a copy in which dimension `dim` comes first.
static Value broadcastTransposed(BroadcastInDimOp op, int64_t dim) {
  Value source = op.getOperand();
  Dims order = getOtherDims(getRank(source), dim);
  order.insert(order.begin(), dim);
  // Beside its source, the copy is outside any loop that the source is outside.
  OpBuilder builder(op.getContext());
  builder.setInsertionPointAfterValue(source);
  Value copy = TensorBuilder(builder, &*builder.getInsertionPoint()).transpose(source, order);
  return TensorBuilder(builder, op)
      .broadcast(copy, getExtents(op.getResult()), pick(op.getBroadcastDimensions(), order));
}

/// A window is computed where it is read, so the next reduction need not wait for all the pairs.
static void replaceByWindow(ReduceOp op) {
  Value terms = op.getInputs().front();
  Dims sizes(getRank(terms), 1);
  sizes.back() = getSizes(terms).back();
  OpBuilder builder(op);
  TensorBuilder b(builder, op);
  Extents shape = getExtents(terms);
  shape.back() = builder.getAffineConstantExpr(1);
  auto window = ReduceWindowOp::create(
      builder, op.getLoc(), TypeRange(getTensorType(shape, getElementType(terms))), terms,
      op.getInitValues(), builder.getDenseI64ArrayAttr(sizes), {}, {}, {}, {});
  window.getBody().takeBody(op.getBody());
  op.getResult(0).replaceAllUsesWith(b.reshape(window.getResult(0), getExtents(op.getResult(0))));
  op.erase();
}

/// The reads of broadcasts that want a copy, each with the dimension that should come first in it.
static SmallVector<std::pair<OpOperand *, int64_t>> findStrided(ReduceOp op, const Tuning &tuning) {
  Value terms = op.getInputs().front();
  int64_t last = getRank(terms) - 1;
  if (op.getNumResults() != 1 || op.getDimensions() != ArrayRef(last) || isShortReduction(op) ||
      ShapedType::isDynamic(getSizes(terms).back()) ||
      getSizes(terms).back() >= tuning.parts.vectorElements ||
      countElements(terms) < tuning.parts.minElements)
    return {};
  std::optional<SmallVector<OpOperand *>> reads = findBroadcasts(op);
  if (!reads)
    return {};
  SmallVector<std::pair<OpOperand *, int64_t>> strided;
  for (OpOperand *read : *reads) {
    auto broadcast = read->get().getDefiningOp<BroadcastInDimOp>();
    Dims wide = getWideDims(broadcast.getOperand());
    if (wide.size() < 2 || broadcast.getBroadcastDimensions()[wide.back()] != last)
      continue;
    if (countElements(terms) < tuning.memory.usesPerCopy * countElements(broadcast.getOperand()))
      return {};
    strided.emplace_back(read, wide.back());
  }
  return strided;
}

bool tenon::reducesPairs(ReduceOp op, const Tuning &tuning) {
  return !findStrided(op, tuning).empty();
}

void tenon::transposePairs(ReduceOp op, const Tuning &tuning) {
  auto strided = findStrided(op, tuning);
  for (auto [read, dim] : strided)
    read->set(broadcastTransposed(read->get().getDefiningOp<BroadcastInDimOp>(), dim));
  if (!strided.empty())
    replaceByWindow(op);
}
