// What a loop can spare each of its steps: a bad layout, and a long chain.
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Loops/LoopPass.h"
#include "Phases/Simplify/Loops/Work.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_SHORTENSTEPSPASS
#include "Phases/Simplify/Loops/Passes.h.inc"

/// Preparing a tensor costs about what one trip spends on it.
static constexpr int64_t kMinTrips = 3;
/// A limit on code size: each term of a tree has its own copy of what computes it.
static constexpr int64_t kMaxTreeTerms = 16, kChains = 4;

/// Vectors that run along a product's depth have to be added up lane by lane, or transposed first.
/// A matrix that every trip reads is transposed once, before the loop.
static void transposeInvariantMatrix(DotGeneralOp op, WhileOp loop, const Tuning &tuning) {
  DotDims dims(op);
  if (!isAllStatic(op) || TileSizes::of(op) || !dims.batch[0].empty() ||
      dims.contracting[0].size() != 1)
    return;
  for (int side : {1, 0}) {
    Value matrix = op->getOperand(side);
    if (!isDefinedOutside(matrix, loop) || getRank(matrix) != 2 || dims.contracting[side][0] != 1 ||
        !isa<FloatType>(getElementType(matrix)) || countBytes(matrix) > tuning.memory.farCacheBytes)
      continue;
    int64_t columns = getSizes(matrix)[0], depth = getSizes(matrix)[1];
    // A long depth is streamed well as it is, and many rows repay packing.
    if (2 * countElements(matrix) <= tuning.scalars.maxInstructions || 2 * columns < depth ||
        depth > tuning.parts.vectorElements ||
        countElements(op) / columns > tuning.memory.usesPerCopy)
      continue;
    Operation *outermost = loop;
    while (isa<WhileOp>(outermost->getParentOp()) &&
           isDefinedOutside(matrix, outermost->getParentOp()))
      outermost = outermost->getParentOp();
    OpBuilder builder(op);
    SmallVector<Value> operands(op->getOperands());
    operands[side] = TensorBuilder(builder, outermost).transpose(matrix, {1, 0});
    dims.contracting[side] = {0};
    op.replaceAllUsesWith(
        TensorBuilder(builder, op)
            .dot(operands[0], operands[1], dims, getElementType(op), op.getPrecisionConfigAttr()));
    op.erase();
    return;
  }
}

static Value combineInTree(TensorBuilder &b, Region &reducer, ArrayRef<Value> terms) {
  if (terms.size() == 1)
    return terms.front();
  size_t half = terms.size() / 2;
  Value first = combineInTree(b, reducer, terms.take_front(half));
  return b.map(reducer, {first, combineInTree(b, reducer, terms.drop_front(half))}).front();
}

/// A reduction with few results waits for each term in turn, and the next trip for the last.
static void shortenChain(ReduceOp op, const Tuning &tuning) {
  Reducer reducer(op.getBody());
  Value input = op.getInputs()[0];
  if (!isAllStatic(op) || op.getDimensions().size() != 1 || !reducer.mayReorder() ||
      op.getDimensions()[0] == getRank(input) - 1 || !isa<FloatType>(getElementType(input)) ||
      countBytes(op.getResult(0)) > 2 * sizeof(float) * tuning.parts.vectorElements)
    return;
  int64_t dim = op.getDimensions()[0], terms = getSizes(input)[dim];
  bool isTree = terms <= kMaxTreeTerms;
  if (terms <= kChains || (!isTree && !isa<MaxOp, MinOp>(reducer.getCombiner())))
    return;
  OpBuilder builder(op);
  TensorBuilder b(builder, op);
  // Extremes may take a term twice, so the parts can overlap.
  int64_t size = isTree ? 1 : llvm::divideCeilSigned(terms, kChains);
  SmallVector<Value> parts;
  for (int64_t start = 0; start < terms; start += size) {
    int64_t end = std::min(start + size, terms);
    parts.push_back(b.sliceAlong(input, dim, end - size, end));
  }
  op->setOperand(0, combineInTree(b, op.getBody(), parts));
}

namespace {
struct ShortenStepsPass : LoopPass<impl::ShortenStepsPassBase<ShortenStepsPass>> {
  using LoopPass::LoopPass;

  void runOnOperation() override {
    SmallVector<WhileOp> loops = getLoops();
    llvm::erase_if(loops, [](WhileOp loop) { return !mayMakeTrips(loop, kMinTrips); });
    bool changed = false;
    for (WhileOp loop : loops) {
      for (ReduceOp op : loop.getBody().getOps<ReduceOp>()) {
        Value input = op->getOperand(0);
        shortenChain(op, tuning);
        changed |= input != op->getOperand(0);
      }
    }
    if (changed)
      tidy();
    // This comes last, since the peepholes would fold the transposes back.
    for (WhileOp loop : getLoops())
      if (mayMakeTrips(loop, kMinTrips))
        for (DotGeneralOp op : llvm::make_early_inc_range(loop.getBody().getOps<DotGeneralOp>()))
          transposeInvariantMatrix(op, loop, tuning);
  }
};
} // namespace

std::unique_ptr<Pass> createShortenStepsPass(const Tuning &tuning) {
  return std::make_unique<ShortenStepsPass>(tuning);
}

} // namespace tenon
