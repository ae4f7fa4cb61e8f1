#include "Factor/Call.h"

#include "Factor/Blocks.h"
#include "tenon/JaxAttributes.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;

namespace tenon::factor {
using namespace stablehlo;

Attribute Call::getAttribute(StringRef name) {
  DictionaryAttr config = getBackendConfig(op);
  return config ? config.get(name) : nullptr;
}

FailureOr<char> Call::getLetter(StringRef name, StringRef choices) {
  if (auto code = dyn_cast_if_present<IntegerAttr>(getAttribute(name)))
    for (char choice : choices)
      if (code.getValue().getLimitedValue() == uint64_t(choice))
        return choice;
  return decline("`" + name + "` must be the code of one of the letters " + choices);
}

FailureOr<bool> Call::getFlag(StringRef name) {
  if (auto flag = dyn_cast_if_present<BoolAttr>(getAttribute(name)))
    return flag.getValue();
  return decline("`" + name + "` must be true or false");
}

/// The results' shapes may follow the true operands, which imply them.
ValueRange Call::getOperands() {
  auto shapes = op->getAttrOfType<DenseIntElementsAttr>("indices_of_shape_operands");
  size_t count = std::min<size_t>(shapes ? shapes.size() : 0, op->getNumOperands());
  return op->getOperands().drop_back(count);
}

LogicalResult Call::check(StringRef signature) {
  auto mismatch = [&] {
    return decline(llvm::formatv("its types must have the form {0} after a common batch, with {1}",
                                 signature,
                                 "# for i32 and one type of float or complex otherwise"));
  };
  SmallVector<StringRef> words;
  signature.split(words, ' ');
  auto *arrow = llvm::find(words, "->");
  SmallVector<Type> types(getOperands().getTypes());
  if (arrow - words.begin() != ssize_t(types.size()))
    return mismatch();
  words.erase(arrow);
  llvm::append_range(types, op.getResultTypes());
  auto first = dyn_cast<RankedTensorType>(types.front());
  if (types.size() != words.size() || !first || first.getRank() < 2 ||
      !isa<FloatType, ComplexType>(first.getElementType()))
    return mismatch();
  if (element && element != first.getElementType())
    return decline(llvm::formatv("it takes {0}, not {1}", element, first.getElementType()));

  SmallVector<int64_t> batch(first.getShape().drop_back(2));
  int64_t diagonal = *llvm::min_element(first.getShape().take_back(2));
  llvm::SmallDenseMap<char, int64_t> sizes = {{'k', diagonal}};
  for (auto [word, type] : llvm::zip_equal(words, types)) {
    Type expected = word.consume_front("#") ? rewriter.getI32Type() : first.getElementType();
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || tensor.getElementType() != expected ||
        tensor.getShape().size() != batch.size() + word.size())
      return mismatch();
    for (auto [known, size] : llvm::zip(batch, tensor.getShape())) {
      known = ShapedType::isDynamic(known) ? size : known;
      if (ShapedType::isStatic(size) && size != known)
        return mismatch();
    }
    for (auto [letter, size] : llvm::zip_equal(word, tensor.getShape().take_back(word.size()))) {
      if (ShapedType::isDynamic(size))
        return decline("only its batch dimensions may be symbolic; export it for one matrix size");
      if (sizes.try_emplace(letter, size).first->second != size)
        return mismatch();
    }
    // Indices are i32, and need room for padding.
    if (llvm::any_of(tensor.getShape(), [](int64_t size) { return size > 1 << 30; }))
      return decline("a dimension exceeds 2^30");
  }
  return sizes.lookup('t') <= diagonal ? success() : mismatch();
}

static Tensor getExtent(Tensor x, int64_t dim) {
  return x.type().isDynamicDim(dim) ? x.create<GetDimensionSizeOp>(Value(x), dim)
                                    : x.index(x.shape()[dim]);
}

/// Zeros of `type`, with the batch of `model`.
static Tensor getZeros(RankedTensorType type, Tensor model, int64_t batchRank) {
  Tensor zero = model.scalar(0, type.getElementType());
  if (type.hasStaticShape())
    return zero.broadcast(type.getShape());
  Tensors extents;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    extents.push_back(
        (int64_t(dim) < batchRank ? getExtent(model, dim) : model.index(size)).reshape(1));
  return zero.create<DynamicBroadcastInDimOp>(type, zero, concatenate(extents, 0),
                                              zero.builder().getDenseI64ArrayAttr({}));
}

namespace {
/// Runs a computation on each member of a batch in turn.
struct BatchLoop {
  Tensors run(TypeRange types) {
    Tensors results;
    for (Type type : types) {
      auto tensor = cast<RankedTensorType>(type);
      Tensor zeros = getZeros(tensor, operands.front(), batchRank);
      // An op on them all makes each call check that symbolic batches agree.
      if (!tensor.hasStaticShape())
        for (Tensor operand : llvm::drop_begin(operands))
          zeros = zeros + getZeros(tensor, operand, batchRank);
      results.push_back(zeros);
    }
    return llvm::is_contained(operands.front().batch(), 0) ? results : nest({}, results);
  }

  Tensors nest(const Tensors &position, const Tensors &results) {
    if (int64_t(position.size()) == batchRank)
      return visit(position, results);
    Tensor end = getExtent(operands.front(), position.size());
    return loop(0, end, 1, results, [&](Tensor i, Tensors now) {
      Tensors inner = position;
      inner.push_back(i);
      return nest(inner, now);
    });
  }

  Tensors visit(const Tensors &position, Tensors results) {
    auto getStarts = [&](Tensor x) {
      auto starts = llvm::to_vector_of<Value>(position);
      starts.resize(x.rank(), x.index(0));
      return starts;
    };
    auto getWindow = [&](Tensor x) {
      SmallVector<int64_t> sizes(x.shape());
      std::fill_n(sizes.begin(), batchRank, 1);
      return sizes;
    };
    Tensors members;
    for (Tensor x : operands)
      members.push_back(x.create<DynamicSliceOp>(x, getStarts(x), getWindow(x))
                            .reshape(x.shape().drop_front(batchRank)));
    for (auto [x, member] : llvm::zip_equal(results, compute(members)))
      x = x.create<DynamicUpdateSliceOp>(x.type(), x, member.reshape(getWindow(x)), getStarts(x));
    return results;
  }

  Tensors operands;
  int64_t batchRank;
  function_ref<Tensors(Tensors)> compute;
};
} // namespace

/// Narrow floats are computed in f32.
static Type widen(Type element) {
  return isa<FloatType>(element) && !element.isF64() ? Float32Type::get(element.getContext())
                                                     : element;
}

/// Gives `compute` vectors as matrices of one row.
static Tensors computeAsMatrices(Tensors operands, function_ref<Tensors(Tensors)> compute) {
  Tensor first = operands.front();
  for (Tensor &x : operands) {
    SmallVector<int64_t> shape(x.shape());
    shape.insert(shape.end() - 1, first.rank() - x.rank(), 1);
    x = x.reshape(shape).convert(widen(x.element()));
  }
  Tensors results = compute(operands);
  for (Tensor &x : results)
    if (!x.element().isInteger())
      x = x.convert(first.element());
  return results;
}

dense::Problem Call::describe(Kernel kernel) {
  using enum dense::Routine;
  ValueRange operands = getOperands();
  auto getShape = [](Value x) { return cast<ShapedType>(x.getType()).getShape(); };
  dense::Problem problem = dense::describe(kernel.routine, operands[0].getType(), kernel.flags);
  if (kernel.routine == Solve || kernel.routine == MultiplyByQ)
    problem.sides = getShape(operands.back()).take_back(2)[!problem.has(dense::kFromRight)];
  if (kernel.routine == FormQ || kernel.routine == MultiplyByQ)
    problem.reflections = getShape(operands[1]).back();
  return problem;
}

LogicalResult Call::callKernel(const dense::Problem &problem, Tensors operands) {
  auto inputs = llvm::map_to_vector(
      operands, [](Tensor x) -> Value { return x.convert(widen(x.element())); });
  auto types = llvm::map_to_vector(op.getResultTypes(), [](Type type) -> Type {
    return cast<ShapedType>(type).clone(widen(getElementTypeOrSelf(type)));
  });
  auto results = dense::createCall(*instructions, problem, op, inputs, types, rewriter);
  if (failed(results))
    return failure();
  for (auto [x, type] : llvm::zip_equal(*results, op.getResultTypes()))
    x = Tensor(operands.front().builder(), x).convert(getElementTypeOrSelf(type));
  rewriter.replaceOp(op, *results);
  return success();
}

LogicalResult Call::replace(StringRef signature, Kernel kernel,
                            function_ref<Tensors(Tensors)> compute) {
  // With a vector for each element, larger matrices run out of registers.
  constexpr int64_t kMaxSideInLanes = 4;
  // So few small matrices take less time, one after the other, than a kernel's call.
  constexpr int64_t kMaxInTurn = 4;
  if (failed(check(signature)))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Tensors operands = llvm::map_to_vector<4>(getOperands(), [&](Value x) { return Tensor(b, x); });
  auto run = [&](Tensors members) { return computeAsMatrices(std::move(members), compute); };

  Tensor a = operands.front();
  auto isStatic = [](Type type) { return cast<ShapedType>(type).hasStaticShape(); };
  bool fitsLanes = std::max(a.rows(), a.columns()) <= kMaxSideInLanes &&
                   llvm::all_of(getOperands().getTypes(), isStatic) &&
                   llvm::all_of(op.getResultTypes(), isStatic);
  // Straight code fuses with what is around it, and stays in a loop's registers.
  bool isFew = a.type().hasStaticShape() && std::accumulate(a.batch().begin(), a.batch().end(), 1.0,
                                                            std::multiplies()) <= kMaxInTurn;
  bool isStraight = fitsLanes || (isFew && isSmall(a));
  if (dense::Problem problem = describe(kernel);
      instructions && !isStraight && dense::canCall(problem, getOperands(), op.getResultTypes()))
    return callKernel(problem, operands);

  SmallVector<Value> results;
  if (a.batch().empty() || fitsLanes)
    for (auto [x, type] : llvm::zip_equal(run(operands), op.getResultTypes()))
      results.push_back(x.reshape(cast<ShapedType>(type).getShape()));
  else
    llvm::append_range(results, BatchLoop{operands, a.rank() - 2, run}.run(op.getResultTypes()));
  rewriter.replaceOp(op, results);
  return success();
}

} // namespace tenon::factor
