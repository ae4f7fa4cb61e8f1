// A large product whose columns go separate ways in slices is one product for each slice.
// What uses a slice then joins its product, and the whole result is never in memory.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Steering.h"
#include "Phases/Simplify/Optimize/Contractions.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Each slice gets code of its own.
static constexpr size_t kMaxSlices = 4;

/// The users of `op` from left to right, if each slices columns of its own for element ops.
static SmallVector<SliceOp> getColumnSlices(DotGeneralOp op) {
  SmallVector<SliceOp> slices;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (!slice || slice->getBlock() != op->getBlock() || slice.getStrides().back() != 1 ||
        getSizes(slice).drop_back() != getSizes(op).drop_back() ||
        !llvm::all_of(slice->getUsers(), isElementOp))
      return {};
    slices.push_back(slice);
  }
  llvm::sort(slices, [](SliceOp x, SliceOp y) {
    return x.getStartIndices().back() < y.getStartIndices().back();
  });
  for (size_t i = 1; i < slices.size(); ++i)
    if (slices[i - 1].getLimitIndices().back() > slices[i].getStartIndices().back())
      return {};
  return slices;
}

/// Whether element ops combine some of `slices`, as gates do. One of those would be stored anyway.
static bool meetAgain(ArrayRef<SliceOp> slices) {
  DenseMap<Operation *, Operation *> sources;
  for (SliceOp slice : slices)
    for (SmallVector<Operation *> pending = {slice}; !pending.empty();)
      for (Operation *user :
           llvm::make_filter_range(pending.pop_back_val()->getUsers(), isElementOp)) {
        auto [source, isNew] = sources.try_emplace(user, slice);
        if (source->second != slice)
          return true;
        if (isNew)
          pending.push_back(user);
      }
  return false;
}

namespace {
struct SplitSlicedProduct : OpRewritePattern<DotGeneralOp> {
  SplitSlicedProduct(MLIRContext *context, const Tuning &tuning)
      : OpRewritePattern(context), tuning(tuning) {}

  LogicalResult matchAndRewrite(DotGeneralOp op, PatternRewriter &rewriter) const override {
    DotDims dims(op);
    Dims columns = dims.getFree(1, getRank(op.getRhs()));
    if (!isStatic(op) || !isStatic(op.getLhs()) || !isStatic(op.getRhs()) || columns.size() != 1 ||
        TileSizes::of(op))
      return failure();
    ArrayRef<int64_t> sizes = getSizes(op.getLhs());
    int64_t rows = computeProduct(pick(sizes, dims.getFree(0, sizes.size())));
    int64_t depth = computeProduct(pick(sizes, dims.contracting[0]));
    // Reading lhs again must cost less than storing a slice and reading it back.
    auto repays = [&](SliceOp slice) {
      int64_t width = getSizes(slice).back();
      return width >= depth && width % tuning.rowBlocks.minColumns == 0 &&
             double(rows) * width * getElementBytes(getElementType(slice)) >
                 tuning.memory.nearCacheBytes;
    };
    SmallVector<SliceOp> slices = getColumnSlices(op);
    if (rows < tuning.rowBlocks.minTotalRows || slices.empty() || slices.size() > kMaxSlices ||
        !llvm::all_of(slices, repays) || meetAgain(slices))
      return failure();

    TensorBuilder b(rewriter, op);
    for (SliceOp slice : slices) {
      Value rhs = b.sliceAlong(op.getRhs(), columns.front(), slice.getStartIndices().back(),
                               slice.getLimitIndices().back());
      rewriter.replaceOp(slice, b.dot(op.getLhs(), rhs, dims, getElementType(op.getResult()),
                                      op.getPrecisionConfigAttr()));
    }
    rewriter.eraseOp(op);
    return success();
  }

  Tuning tuning;
};
} // namespace

void populateSlicedProductPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add<SplitSlicedProduct>(patterns.getContext(), tuning);
}

} // namespace tenon
