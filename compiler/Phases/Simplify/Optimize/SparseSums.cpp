// The gradient of a read is a tensor of zeros with one window filled in, and the gradient of a loop
// adds one to a carry on every trip. Only the window needs adding, unless the carry holds a -0.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Simplify/Optimize/NegativeZeros.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_SPARSESUMSPASS
#include "Phases/Simplify/Passes.h.inc"

/// A limit on code size: each term is read at the places of all.
constexpr size_t kMaxTerms = 12;
/// A place is read and written several times, so a sum must pass over this many times as much.
constexpr int64_t kMinSparsity = 8;

/// What an update, a scatter or a pad puts among its zeros.
static Value getFilling(Operation *term) {
  return term->getOperand(isa<PadOp>(term) ? 0 : isa<ScatterOp>(term) ? 2 : 1);
}

/// Whether a gather with the scatter's indices reads every element that the scatter writes.
static bool movesWholeWindows(ScatterOp op) {
  Dims sizes =
      pick(getWindowSizes(op), op.getScatterDimensionNumbers().getScatterDimsToOperandDims());
  return op->hasAttr(kDropsWindowsAttrName) || llvm::count(sizes, 1) == sizes.size();
}

static bool fillsZeros(Operation *op) {
  if (!isa<PadOp, ScatterOp, DynamicUpdateSliceOp>(op) || op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperands(), isStatic))
    return false;
  if (auto pad = dyn_cast<PadOp>(op))
    return isAllZeros(pad.getPaddingValue()) && *llvm::min_element(pad.getEdgePaddingLow()) >= 0 &&
           *llvm::min_element(pad.getEdgePaddingHigh()) >= 0 &&
           *llvm::max_element(pad.getInteriorPadding()) == 0;
  auto scatter = dyn_cast<ScatterOp>(op);
  return isAllZeros(op->getOperand(0)) &&
         (!scatter || (movesWholeWindows(scatter) &&
                       getElementType(getFilling(op)) == getElementType(op->getResult(0))));
}

/// Whether `value` is a sum of filled zeros, which nothing else uses.
static bool collectTerms(Value value, Block *block, SmallVector<Operation *> &terms,
                         size_t depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != block || !value.hasOneUse() || terms.size() + depth > kMaxTerms)
    return false;
  if (isa<AddOp>(op))
    return collectTerms(op->getOperand(0), block, terms, depth + 1) &&
           collectTerms(op->getOperand(1), block, terms, depth);
  terms.push_back(op);
  return fillsZeros(op);
}

static WhileOp getLoopOfBody(Block *block) {
  auto loop = dyn_cast<WhileOp>(block->getParentOp());
  return loop && block->getParent() == &loop.getBody() ? loop : nullptr;
}

namespace {

/// Reads and writes the places that a term fills.
class Places : public TensorBuilder {
public:
  using TensorBuilder::TensorBuilder;

  Value read(Value tensor, Operation *term) {
    Operation *source = tensor.getDefiningOp();
    auto scatter = dyn_cast<ScatterOp>(term);
    if (!scatter)
      return source == term ? getFilling(term)
                            : dynamicSlice(tensor, getStarts(term), getSizes(getFilling(term)));
    auto dims = scatter.getScatterDimensionNumbers();
    auto numbers = GatherDimensionNumbersAttr::get(
        term->getContext(), dims.getUpdateWindowDims(), dims.getInsertedWindowDims(),
        dims.getInputBatchingDims(), dims.getScatterIndicesBatchingDims(),
        dims.getScatterDimsToOperandDims(), dims.getIndexVectorDim());
    return GatherOp::create(builder, loc, getFilling(term).getType(), tensor,
                            scatter.getScatterIndices(), numbers, getWindowSizes(scatter), false);
  }

  /// The same for a sum of `terms`, in the order in which it adds them.
  Value readSum(Value sum, Operation *term) {
    auto add = sum.getDefiningOp<AddOp>();
    if (!add)
      return read(sum, term);
    Value lhs = readSum(add.getLhs(), term);
    return apply<AddOp>(lhs, readSum(add.getRhs(), term));
  }

  Value write(Value tensor, Value filling, Operation *term) {
    if (!isa<ScatterOp>(term))
      return dynamicUpdateSlice(tensor, filling, getStarts(term));
    Operation *copy = builder.cloneWithoutRegions(*term);
    copy->setOperands({tensor, term->getOperand(1), filling});
    Type element = getElementType(tensor);
    fillRegion(copy->getRegion(0), {element, element}, [](ValueRange pair) { return pair[1]; });
    return copy->getResult(0);
  }

private:
  SmallVector<Value> getStarts(Operation *term) {
    if (auto pad = dyn_cast<PadOp>(term))
      return llvm::map_to_vector(pad.getEdgePaddingLow(),
                                 [&](int64_t low) { return scalar(builder.getI64Type(), low); });
    return cast<DynamicUpdateSliceOp>(term).getStartIndices();
  }
};

/// An addition of a dense tensor and a few terms that are mostly zeros.
struct SparseSum {
  static std::optional<SparseSum> match(AddOp add);

  Value getDense() const { return add->getOperand(denseSide); }
  /// The loop's carry of which the dense tensor is an update, if it is one.
  BlockArgument findCarry() const;
  /// Whether the one term is a scatter that gives the same sums when it adds to the dense tensor.
  bool scattersDirectly() const;
  /// Whether `term` must be in memory.
  bool isStored(Operation *term) const {
    return !isa<PadOp>(term) && (terms.size() > 1 || (isa<ScatterOp>(term) && !scattersDirectly()));
  }
  void rewrite(RewriterBase &rewriter) const;

  AddOp add;
  unsigned denseSide;
  SmallVector<Operation *> terms;
};

} // namespace

std::optional<SparseSum> SparseSum::match(AddOp add) {
  if (!isStatic(add) || isSmall(add))
    return std::nullopt;
  std::array<SmallVector<Operation *>, 2> terms;
  bool isLeft = collectTerms(add.getLhs(), add->getBlock(), terms[0]);
  if (isLeft == collectTerms(add.getRhs(), add->getBlock(), terms[1]))
    return std::nullopt;
  SparseSum sum{add, isLeft, terms[!isLeft]};
  int64_t filled = 0;
  for (Operation *term : sum.terms) {
    filled += getType(getFilling(term)).getNumElements();
    if (sum.isStored(term) && !getLoopOfBody(add->getBlock()))
      return std::nullopt;
  }
  // Pads fuse with what computes the dense tensor.
  if (filled * kMinSparsity > getType(add).getNumElements() ||
      (llvm::all_of(sum.terms, llvm::IsaPred<PadOp>) && !sum.findCarry()))
    return std::nullopt;
  return sum;
}

BlockArgument SparseSum::findCarry() const {
  Value value = getDense();
  while (Operation *op = value.getDefiningOp()) {
    SmallVector<Operation *> others;
    if (!isa<AddOp, ScatterOp, DynamicUpdateSliceOp>(op) || op->getNumResults() != 1)
      return nullptr;
    value =
        op->getOperand(isa<AddOp>(op) && collectTerms(op->getOperand(0), op->getBlock(), others));
  }
  auto carry = cast<BlockArgument>(value);
  return getLoopOfBody(carry.getOwner()) ? carry : nullptr;
}

bool SparseSum::scattersDirectly() const {
  auto scatter = dyn_cast<ScatterOp>(terms.front());
  return terms.size() == 1 && scatter &&
         isa_and_present<AddOp>(Reducer(scatter.getUpdateComputation()).getCombiner()) &&
         (scatter.getUniqueIndices() || isa<IntegerType>(getElementType(scatter.getResult(0))));
}

/// Lets `term` fill zeros that its loop carries, and which `cleared` restores for the next trip.
static void carryZeros(RewriterBase &rewriter, Operation *term, Value cleared) {
  WhileOp loop = getLoopOfBody(term->getBlock());
  loop.getCond().addArgument(cleared.getType(), term->getLoc());
  term->setOperand(0, loop.getBody().addArgument(cleared.getType(), term->getLoc()));
  getTerminator(loop.getBody())->insertOperands(loop->getNumResults(), cleared);
  SmallVector<Value> starts(loop->getOperands());
  starts.push_back(TensorBuilder(rewriter, loop).zeros(cleared.getType()));
  Operation *longer = recreate(rewriter, loop, starts, ValueRange(starts).getTypes());
  rewriter.replaceOp(loop, longer->getResults().drop_back());
}

void SparseSum::rewrite(RewriterBase &rewriter) const {
  Value total = getDense(), sparse = add->getOperand(1 - denseSide);
  if (scattersDirectly()) {
    rewriter.moveOpBefore(terms.front(), add);
    terms.front()->setOperand(0, total);
    rewriter.replaceOp(add, sparse);
    return;
  }
  // Everything is read first, so places that overlap are given the same value.
  Places b(rewriter, add);
  SmallVector<Value> sums, cleared;
  for (Operation *term : terms) {
    Value old = b.read(total, term);
    sums.push_back(b.apply<AddOp>(old, b.readSum(sparse, term)));
  }
  for (auto [term, sum] : llvm::zip_equal(terms, sums)) {
    total = b.write(total, sum, term);
    cleared.push_back(isStored(term) ? b.write(term->getResult(0), b.zeros(sum.getType()), term)
                                     : nullptr);
  }
  rewriter.replaceOp(add, total);
  for (auto [term, zeros] : llvm::zip_equal(terms, cleared))
    if (zeros)
      carryZeros(rewriter, term, zeros);
}

static SmallVector<SparseSum> findSparseSums(Operation *root) {
  SmallVector<SparseSum> sums;
  root->walk([&](AddOp add) {
    if (std::optional<SparseSum> sum = SparseSum::match(add))
      sums.push_back(*sum);
  });
  return sums;
}

/// Whether a loop can test `carry` for -0, and its condition be asked once more.
static bool canCheck(BlockArgument carry) {
  auto element = dyn_cast<FloatType>(getElementType(carry));
  auto isPure = [](Operation &op) {
    return !isControlFlow(&op) && !isa<NativeCallOp>(op) && isMemoryEffectFree(&op);
  };
  return element && element.getWidth() >= 16 &&
         llvm::all_of(getLoopOfBody(carry.getOwner()).getCond().front().without_terminator(),
                      isPure);
}

/// Gives the first trips of `loop` to a copy of it, which runs while one of `carries` holds a -0.
static void runUntilChecked(RewriterBase &rewriter, WhileOp loop, ArrayRef<BlockArgument> carries) {
  rewriter.setInsertionPoint(loop);
  auto first = cast<WhileOp>(rewriter.clone(*loop));
  loop->setOperands(first->getResults());
  Operation *test = getTerminator(first.getCond());
  TensorBuilder b(rewriter, test);
  Value isFound = b.scalar(rewriter.getI1Type(), 0);
  for (BlockArgument carry : carries) {
    Value tensor = first.getCond().getArgument(carry.getArgNumber());
    unsigned width = getElementType(tensor).getIntOrFloatBitWidth();
    Value bits = b.bitcast(tensor, rewriter.getIntegerType(width));
    Value matches =
        b.compare(ComparisonDirection::EQ, bits, b.splatLike(bits, llvm::minIntN(width)));
    isFound = b.apply<OrOp>(isFound, b.reduce<OrOp>(matches, getOtherDims(getRank(tensor), {})));
  }
  test->setOperand(0, b.apply<AndOp>(test->getOperand(0), isFound));
}

/// Where only its start could put a -0 in a carry, makes sure that none does. Returns those
/// carries.
static DenseSet<Value> checkCarries(RewriterBase &rewriter, Operation *root,
                                    ArrayRef<SparseSum> sums) {
  NegativeZeros unchecked(root, {});
  DenseSet<Value> wanted, checked;
  for (const SparseSum &sum : sums)
    if (BlockArgument carry = sum.findCarry(); carry && unchecked.mayBeIn(carry) && canCheck(carry))
      wanted.insert(carry);
  NegativeZeros hoped(root, wanted);
  // Outer loops go first, so a copy holds no carry that was checked.
  root->walk<WalkOrder::PreOrder>([&](WhileOp loop) {
    auto carries = llvm::filter_to_vector(loop.getBody().getArguments(), [&](BlockArgument carry) {
      return wanted.contains(carry) && !hoped.mayBeIn(carry);
    });
    if (!carries.empty())
      runUntilChecked(rewriter, loop, carries);
    checked.insert_range(carries);
  });
  return checked;
}

namespace {
struct SparseSumsPass : impl::SparseSumsPassBase<SparseSumsPass> {
  void runOnOperation() override {
    SmallVector<SparseSum> sums = findSparseSums(getOperation());
    if (sums.empty())
      return;
    IRRewriter rewriter(&getContext());
    NegativeZeros zeros(getOperation(), checkCarries(rewriter, getOperation(), sums));
    llvm::erase_if(sums, [&](const SparseSum &sum) { return zeros.mayBeIn(sum.getDense()); });
    for (const SparseSum &sum : sums)
      sum.rewrite(rewriter);
  }
};
} // namespace

} // namespace tenon
