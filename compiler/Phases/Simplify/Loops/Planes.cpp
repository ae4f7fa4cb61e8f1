#include "Phases/Simplify/Loops/Planes.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"
#include "Core/Ops/Updates.h"
#include "Phases/Simplify/Loops/Axes.h"
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Loops/Work.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

// Limits on code size: each plane has its own copy of the ops.
static constexpr int64_t kMaxInterleaved = 4, kMaxPlanes = 32, kMaxAddedOps = 2500;
/// Taking the carries apart and joining them again costs about two trips.
static constexpr int64_t kMinTrips = 3;

using Values = SmallVector<Value>;

/// Whether `next` is made by stacking planes along `dim`, or every plane of `carry` is picked.
static bool isTakenApart(Value carry, Value next, int64_t dim) {
  int64_t extent = getSizes(carry)[dim];
  DenseSet<int64_t> picked;
  for (Operation *user : carry.getUsers())
    if (auto slice = dyn_cast<SliceOp>(user); slice && getSizes(slice)[dim] == 1)
      picked.insert(slice.getStartIndices()[dim]);
  auto stack = next.getDefiningOp<ConcatenateOp>();
  return int64_t(picked.size()) == extent ||
         (stack && int64_t(stack.getDimension()) == dim && stack.getNumOperands() == extent);
}

static std::optional<int64_t> chooseDim(Value carry, Value next, const Tuning &tuning) {
  auto updatesAnywhere = [&](Operation *user) {
    return isa<DynamicUpdateSliceOp>(user) && user->getOperand(0) == carry && !getFixedWindow(user);
  };
  if (getRank(carry) < 2 || countElements(carry) <= tuning.scalars.maxElements ||
      llvm::any_of(carry.getUsers(), updatesAnywhere))
    return std::nullopt;
  Dims wide = getWideDims(carry);
  for (int64_t dim : llvm::reverse(wide)) {
    int64_t extent = getSizes(carry)[dim];
    // The planes must be the long way round.
    if (extent > kMaxPlanes || countElements(carry) < extent * std::max(extent, kMaxInterleaved))
      continue;
    if ((dim == getRank(carry) - 1 && extent <= kMaxInterleaved) || isTakenApart(carry, next, dim))
      return dim;
  }
  return std::nullopt;
}

namespace {

/// The slices of a tensor along one dimension, in which each keeps an extent of 1.
struct Planes {
  int64_t dim;
  Values parts;
};

/// Copies the blocks of a loop, keeping apart what follows from planes.
class Separator : public TensorBuilder {
public:
  Separator(OpBuilder &builder, WhileOp loop) : TensorBuilder(builder, loop), loop(loop) {}

  void define(Value original, int64_t dim, Values parts) {
    if (parts.size() == 1)
      wholes.map(original, parts.front());
    else
      planes[original] = {dim, std::move(parts)};
  }

  void copy(Block &block) {
    for (Operation &op : block.without_terminator()) {
      loc = op.getLoc();
      auto operands = op.getOpOperands();
      auto *first =
          llvm::find_if(operands, [&](OpOperand &in) { return planes.contains(in.get()); });
      if (first != operands.end() && separate(*first))
        continue;
      op.walk([&](Operation *nested) {
        for (OpOperand &use : nested->getOpOperands())
          if (planes.contains(use.get())) {
            // An output is written once, and a nested loop can take its carries apart again.
            needsWholes |= nested != &op || !isa<WhileOp, DynamicUpdateSliceOp>(op);
            getWhole(use.get());
          }
      });
      builder.clone(op, wholes);
    }
  }

  Value getWhole(Value value) {
    if (auto found = planes.find(value); found != planes.end() && !wholes.contains(value))
      wholes.map(value, concatenate(found->second.parts, found->second.dim));
    return wholes.lookupOrDefault(value);
  }

  Values getPlanes(Value value, int64_t dim) {
    if (getSizes(value)[dim] == 1)
      return {getWhole(value)};
    if (auto found = planes.find(value); found != planes.end()) {
      if (found->second.dim == dim)
        return found->second.parts;
      needsWholes = true;
    }
    if (auto found = demanded.find({value, dim}); found != demanded.end())
      return found->second;
    Values parts = derivePlanes(value, dim);
    return demanded[{value, dim}] = parts;
  }

  IRMapping wholes;
  /// Whether an op has to have a tensor put together again, and whether any is the better for
  /// planes.
  bool needsWholes = false, gains = false;
  int64_t addedOps = 0;

private:
  /// For a value that does not follow from planes.
  Values derivePlanes(Value value, int64_t dim) {
    bool isInside = !isDefinedOutside(value, loop) || value.getParentBlock() == builder.getBlock();
    Operation *op = isInside ? value.getDefiningOp() : nullptr;
    if (auto stack = dyn_cast_if_present<ConcatenateOp>(op);
        stack && int64_t(stack.getDimension()) == dim)
      return listPlanes(stack);
    if (op && !planes.contains(value) &&
        (isElementOp(op) || isView(op) || isa<ConcatenateOp, PadOp>(op)))
      if (std::optional<Axis> axis = findAxis(op, dim))
        return repeat(op, *axis).front();
    Value whole = getWhole(value);
    return llvm::map_to_vector<6>(llvm::seq(getSizes(whole)[dim]),
                                  [&](int64_t i) { return sliceAlong(whole, dim, i, i + 1); });
  }

  /// A product with a small matrix, written as a sum, has new components on its last dimension.
  void defineByLastDim(Value original, Value whole) {
    int64_t last = getRank(whole) - 1;
    wholes.map(original, whole);
    if (last > 0 && getSizes(whole)[last] <= kMaxInterleaved)
      define(original, last, getPlanes(whole, last));
  }

  Values listPlanes(ConcatenateOp stack) {
    gains = true;
    Values parts;
    for (Value piece : stack.getInputs())
      parts.append(getPlanes(piece, stack.getDimension()));
    return parts;
  }

  /// The planes of each result.
  SmallVector<Values> repeat(Operation *op, const Axis &axis) {
    // Vectors along another dimension would have to spread each element over several lanes.
    gains |= isa<BroadcastInDimOp>(op) && axis.operands[0] == Axis::kAbsent &&
             getRank(op->getOperand(0)) > 0;
    SmallVector<Values> inputs, results(op->getNumResults());
    for (auto [operand, dim] : llvm::zip_equal(op->getOperands(), axis.operands))
      inputs.push_back(dim == Axis::kAbsent ? Values{getWhole(operand)} : getPlanes(operand, dim));
    for (int64_t i : llvm::seq(getSizes(op->getResult(0))[axis.result])) {
      Operation *copy = builder.clone(*op);
      ++addedOps;
      for (auto [operand, parts] : llvm::zip_equal(copy->getOpOperands(), inputs))
        operand.set(parts[parts.size() == 1 ? 0 : i]);
      resize(copy, axis, 1);
      for (auto [parts, result] : llvm::zip_equal(results, copy->getResults()))
        parts.push_back(result);
    }
    return results;
  }

  /// Whether the user of the planes in `use` could be done on them.
  bool separate(OpOperand &use) {
    Operation *op = use.getOwner();
    if (!isAllStatic(op) || isa<GatherOp, ScatterOp, SortOp>(op) || TileSizes::of(op) ||
        (isa<DynamicUpdateSliceOp>(op) && !getFixedWindow(op)))
      return false;
    Planes source = planes.at(use.get());
    if (std::optional<Axis> axis = findAxis(use, source.dim)) {
      // Each plane of a large product would read the other operand again.
      if (isa<DotGeneralOp>(op) && llvm::is_contained(axis->operands, Axis::kAbsent))
        return false;
      for (auto [result, parts] : llvm::zip(op->getResults(), repeat(op, *axis)))
        define(result, axis->result, parts);
      return true;
    }
    bool isDone =
        TypeSwitch<Operation *, bool>(op)
            .Case<SliceOp, ConcatenateOp, ReverseOp, DynamicUpdateSliceOp, ReduceOp, DotGeneralOp>(
                [&](auto typed) { return mix(typed, use, source); })
            .Default([](Operation *) { return false; });
    gains |= isDone;
    return isDone;
  }

  // Ops that work across the planes.

  bool mix(SliceOp op, OpOperand &, const Planes &source) {
    Dims starts(op.getStartIndices()), strides(op.getStrides());
    Extents shape = getExtents(op.getResult());
    int64_t first = std::exchange(starts[source.dim], 0);
    int64_t stride = std::exchange(strides[source.dim], 1);
    shape[source.dim] = builder.getAffineConstantExpr(1);
    Values parts;
    for (int64_t i : llvm::seq(getSizes(op)[source.dim]))
      parts.push_back(sliceToShape(source.parts[first + i * stride], starts, shape, strides));
    define(op, source.dim, parts);
    return true;
  }

  bool mix(ConcatenateOp op, OpOperand &, const Planes &source) {
    if (getSizes(op)[source.dim] > kMaxPlanes)
      return false;
    define(op, source.dim, listPlanes(op));
    return true;
  }

  bool mix(ReverseOp op, OpOperand &, const Planes &source) {
    if (op.getDimensions().size() != 1)
      return false;
    define(op, source.dim, llvm::to_vector(llvm::reverse(source.parts)));
    return true;
  }

  bool mix(DynamicUpdateSliceOp op, OpOperand &, const Planes &source) {
    if (getSizes(op)[source.dim] > kMaxPlanes)
      return false;
    Values parts = getPlanes(op.getOperand(), source.dim), starts;
    Dims corner = *getFixedWindow(op);
    int64_t first = std::exchange(corner[source.dim], 0);
    for (int64_t start : corner)
      starts.push_back(scalar(builder.getI64Type(), start));
    for (auto [i, update] : llvm::enumerate(getPlanes(op.getUpdate(), source.dim)))
      parts[first + i] = dynamicUpdateSlice(parts[first + i], update, starts);
    define(op, source.dim, parts);
    return true;
  }

  bool mix(ReduceOp op, OpOperand &, const Planes &source) {
    bool isAlone = op.getDimensions().size() == 1;
    if (!isAlone && !Reducer(op.getBody()).mayReorder())
      return false;
    SmallVector<Values> inputs;
    Values totals;
    for (auto [input, initial] : llvm::zip_equal(op.getInputs(), op.getInitValues())) {
      inputs.push_back(getPlanes(input, source.dim));
      Value first = inputs.back().front();
      totals.push_back(isAlone ? broadcast(getWhole(initial), getExtents(first)) : first);
    }
    for (size_t i = isAlone ? 0 : 1; i < source.parts.size(); ++i) {
      for (const Values &parts : inputs)
        totals.push_back(parts[i]);
      totals = map(op.getBody(), totals);
    }
    if (isAlone) {
      for (auto [result, total] : llvm::zip_equal(op.getResults(), totals))
        defineByLastDim(result, reshape(total, getExtents(result)));
    } else {
      builder.clone(*op, wholes)->setOperand(0, totals.front());
    }
    return true;
  }

  /// A sum over the planes is a few multiplications. A small matrix turns planes into planes.
  bool mix(DotGeneralOp op, OpOperand &use, const Planes &source) {
    DotDims dims(op);
    Type element = getElementType(op);
    unsigned side = use.getOperandNumber();
    Value other = op->getOperand(1 - side);
    Dims free = dims.getFree(1 - side, getRank(other));
    int64_t width = llvm::product_of(pick(getSizes(other), free));
    if (dims.contracting[side] != Dims{source.dim} || !(element.isF32() || element.isF64()) ||
        getElementType(other) != element || width > kMaxPlanes)
      return false;
    Values factors = getPlanes(other, dims.contracting[1 - side].front());
    auto sum = [&](function_ref<Value(Value)> pick) {
      Value total;
      for (auto [part, whole] : llvm::zip_equal(source.parts, factors)) {
        Value factor = pick(whole);
        Value term =
            side == 0 ? dot(part, factor, dims, element) : dot(factor, part, dims, element);
        total = total ? apply<AddOp>(total, term) : term;
        addedOps += 2;
      }
      return total;
    };
    if (free.size() != 1 || !dims.batch[0].empty()) {
      wholes.map(op.getResult(), sum([](Value factor) { return factor; }));
      return true;
    }
    Values parts;
    for (int64_t i : llvm::seq(width))
      parts.push_back(sum([&](Value factor) { return sliceAlong(factor, free[0], i, i + 1); }));
    define(op, side == 0 ? getRank(op) - 1 : 0, parts);
    return true;
  }

  WhileOp loop;
  DenseMap<Value, Planes> planes;
  DenseMap<std::pair<Value, int64_t>, Values> demanded;
};

} // namespace

bool splitIntoPlanes(WhileOp loop, const Tuning &tuning) {
  if (!isAllStatic(loop) || !mayMakeTrips(loop, kMinTrips))
    return false;
  SmallVector<std::optional<int64_t>> dims;
  for (auto [carry, next] :
       llvm::zip(loop.getBody().getArguments(), getTerminator(loop.getBody())->getOperands()))
    dims.push_back(chooseDim(carry, next, tuning));
  if (llvm::count(dims, std::nullopt) == ssize_t(dims.size()))
    return false;

  OpBuilder builder(loop);
  TensorBuilder b(builder, loop);
  Values inits;
  for (auto [init, dim] : llvm::zip_equal(loop->getOperands(), dims))
    for (int64_t i : llvm::seq(dim ? getSizes(init)[*dim] : 1))
      inits.push_back(dim ? b.pickAlong(init, *dim, i) : init);
  SmallVector<Type> types(ValueRange(inits).getTypes());
  auto split = WhileOp::create(builder, loop.getLoc(), types, inits);
  // The planes that stand for carry `number`, taken from the front of `carries`.
  auto take = [&](ValueRange &carries, size_t number) {
    Extents shape = getExtents(loop->getResult(number));
    int64_t count = dims[number] ? getSizes(loop->getResult(number))[*dims[number]] : 1;
    if (dims[number])
      shape[*dims[number]] = builder.getAffineConstantExpr(1);
    Values parts = llvm::map_to_vector<6>(carries.take_front(count),
                                          [&](Value part) { return b.reshape(part, shape); });
    carries = carries.drop_front(count);
    return parts;
  };

  bool gains = false, loses = false;
  for (auto [from, to] : llvm::zip_equal(loop->getRegions(), split->getRegions())) {
    Separator separator(builder, loop);
    ValueRange carries =
        builder.createBlock(&to, {}, types, SmallVector<Location>(types.size(), loop.getLoc()))
            ->getArguments();
    for (auto [number, argument] : llvm::enumerate(from.getArguments()))
      separator.define(argument, dims[number].value_or(0), take(carries, number));
    separator.copy(from.front());
    Values next;
    for (auto [value, dim] : llvm::zip(getTerminator(from)->getOperands(), dims))
      if (!dim || &from == &loop.getCond())
        next.push_back(separator.getWhole(value));
      else
        for (Value part : separator.getPlanes(value, *dim))
          next.push_back(b.reshape(part, getExtents(types[next.size()])));
    stablehlo::ReturnOp::create(builder, loop.getLoc(), next);
    gains |= separator.gains;
    loses |= separator.needsWholes || separator.addedOps > kMaxAddedOps;
  }
  if (!gains || loses) {
    split.erase();
    return false;
  }
  builder.setInsertionPoint(loop);
  ValueRange results = split.getResults();
  for (auto [number, result] : llvm::enumerate(loop->getResults()))
    result.replaceAllUsesWith(b.concatenate(take(results, number), dims[number].value_or(0)));
  loop.erase();
  return true;
}

} // namespace tenon
