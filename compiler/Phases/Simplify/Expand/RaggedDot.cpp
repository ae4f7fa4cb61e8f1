// A ragged product is a loop over the groups, and within each over tiles of its rows. A tile is no
// taller than the mean group, so all tiles together hold at most twice the rows.
#include "Core/Ops/LoopBuilder.h"
#include "Core/Ops/Reducers.h"
#include "Phases/Simplify/Expand/Patterns.h"
#include "tenon/Dialect/CHLO.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using Values = LoopBuilder::Values;

static Dims join(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return llvm::to_vector(llvm::concat<const int64_t>(first, second));
}

/// The op's precisions as StableHLO writes them, or null.
static ArrayAttr getPrecisions(chlo::RaggedDotOp op) {
  if (!op.getPrecisionConfigAttr() || op.getPrecisionConfigAttr().empty())
    return {};
  SmallVector<Attribute> precisions;
  for (auto given : op.getPrecisionConfigAttr().getAsRange<chlo::PrecisionAttr>())
    precisions.push_back(PrecisionAttr::get(
        op.getContext(), *symbolizePrecision(chlo::stringifyPrecision(given.getValue()))));
  return ArrayAttr::get(op.getContext(), precisions);
}

namespace {

/// Rows of the ragged dimension. A tile may also hold rows of other groups.
struct Tile {
  /// Counts through the dimensions that come before the ragged one.
  Value outer;
  Value group, firstRow;
  /// For each row, whether it is in the group.
  Value isMember;
};

class RaggedProduct {
public:
  RaggedProduct(chlo::RaggedDotOp op, OpBuilder &builder, int64_t maxHeight)
      : op(op), b(builder, op), element(getElementType(op.getResult())) {
    chlo::RaggedDotDimensionNumbersAttr numbers = op.getRaggedDotDimensionNumbers();
    dims.batch = {Dims(numbers.getLhsBatchingDimensions()),
                  Dims(numbers.getRhsBatchingDimensions())};
    dims.contracting = {Dims(numbers.getLhsContractingDimensions()),
                        Dims(numbers.getRhsContractingDimensions())};
    ragged = numbers.getLhsRaggedDimensions().front();
    rows = getSizes(op.getLhs())[ragged];
    groups = getSizes(op.getGroupSizes()).back();
    height = std::clamp<int64_t>(rows / std::max<int64_t>(groups, 1), 1, maxHeight);
  }

  Value build() {
    if (llvm::is_contained(dims.batch[0], ragged))
      return b.dot(op.getLhs(), op.getRhs(), dims, element, getPrecisions(op));
    if (llvm::any_of(op->getOperandTypes(), isEmptyTensor))
      return b.zeros(op.getType());
    Value product =
        llvm::is_contained(dims.contracting[0], ragged) ? sumWithinGroups() : multiplyRows();
    return b.reshape(product, getExtents(op.getResult()));
  }

private:
  Value multiplyRows();
  Value sumWithinGroups();
  Value forEachTile(int64_t outerCount, Value init, function_ref<Value(const Tile &, Value)> body);

  /// The tile's part of an `[outer, row, inner, column]` tensor.
  Values getStarts(const Tile &tile) { return {tile.outer, tile.firstRow, b.index(0), b.index(0)}; }
  Value slice(Value value, const Tile &tile) {
    return b.dynamicSlice(value, getStarts(tile),
                          {1, height, getSizes(value)[2], getSizes(value)[3]});
  }
  Value selectMembers(const Tile &tile, Value members, Value others) {
    return b.select(b.broadcast(tile.isMember, getExtents(members), 1), members, others);
  }

  chlo::RaggedDotOp op;
  LoopBuilder b;
  Type element;
  DotDims dims;
  int64_t ragged, rows, groups, height;
};

} // namespace

Value RaggedProduct::forEachTile(int64_t outerCount, Value init,
                                 function_ref<Value(const Tile &, Value)> body) {
  Type i64 = IntegerType::get(op.getContext(), 64);
  int64_t lists = getType(op.getGroupSizes()).getNumElements() / groups;
  Value sizes = b.flatten(b.convert(op.getGroupSizes(), i64));
  auto visitGroup = [&](Value outer, Value group, Value result, Value begin) -> Values {
    Value list = b.with<RemOp>(outer, lists);
    Value size = b.load(sizes, b.add(b.with<MulOp>(list, groups), group));
    size = b.apply<ClampOp>(b.index(0), size, b.sub(b.index(rows), begin));
    Value end = b.add(begin, size), tiles = b.with<DivOp>(b.with<AddOp>(size, height - 1), height);
    Values next = b.loop(tiles, result, [&](Value tile, ValueRange carries) -> Values {
      Value wanted = b.add(begin, b.with<MulOp>(tile, height));
      Value first = b.with<MinOp>(wanted, rows - height);
      Extents shape = b.getShape(height);
      Value row = b.add(b.broadcast(first, shape), b.iota(shape, i64, 0));
      Value isMember =
          b.both(b.atLeast(row, b.broadcast(wanted, shape)), b.less(row, b.broadcast(end, shape)));
      return {body({outer, group, first, isMember}, carries[0])};
    });
    return {next[0], end};
  };
  return b.loop(outerCount, init, [&](Value outer, ValueRange result) -> Values {
    return {b.loop(groups, {result[0], b.index(0)}, [&](Value group, ValueRange carries) {
      return visitGroup(outer, group, carries[0], carries[1]);
    })[0]};
  })[0];
}

Value RaggedProduct::multiplyRows() {
  Dims free = dims.getFree(0, getRank(op.getLhs()));
  auto *at = llvm::find(free, ragged);
  Value lhs = b.regroup(op.getLhs(), {join(dims.batch[0], ArrayRef(free.begin(), at)), Dims{ragged},
                                      Dims(at + 1, free.end()), dims.contracting[0]});
  Dims leading = join(op.getRaggedDotDimensionNumbers().getRhsGroupDimensions(), dims.batch[1]);
  Value rhs = b.regroup(op.getRhs(),
                        {leading, dims.contracting[1],
                         getOtherDims(getRank(op.getRhs()), join(leading, dims.contracting[1]))});
  int64_t outerCount = getSizes(lhs)[0], batches = getSizes(rhs)[0] / groups;
  Value init = b.zeros(
      RankedTensorType::get({outerCount, rows, getSizes(lhs)[2], getSizes(rhs)[2]}, element));
  DotDims tileDims;
  tileDims.contracting = {Dims{3}, Dims{0}};
  return forEachTile(outerCount, init, [&](const Tile &tile, Value result) {
    Value batch = b.with<DivOp>(tile.outer, outerCount / batches);
    Value matrix = b.load(rhs, b.add(b.with<MulOp>(tile.group, batches), batch));
    Value product = b.dot(slice(lhs, tile), matrix, tileDims, element, getPrecisions(op));
    return b.dynamicUpdateSlice(result, selectMembers(tile, product, slice(result, tile)),
                                getStarts(tile));
  });
}

Value RaggedProduct::sumWithinGroups() {
  size_t at = getPositions(ragged, dims.contracting[0]).front();
  auto arrange = [&](int side) {
    Value value = op->getOperand(side);
    ArrayRef<int64_t> summed = dims.contracting[side];
    return b.regroup(value, {join(dims.batch[side], summed.take_front(at)), Dims{summed[at]},
                             Dims(summed.drop_front(at + 1)), dims.getFree(side, getRank(value))});
  };
  Value lhs = arrange(0), rhs = arrange(1);
  int64_t outerCount = getSizes(lhs)[0];
  int64_t batches = llvm::product_of(pick(getSizes(op.getLhs()), dims.batch[0]));
  // A narrow float is rounded once, not after each tile.
  Type sum = getSumType(element);
  Value init =
      b.zeros(RankedTensorType::get({groups * batches, getSizes(lhs)[3], getSizes(rhs)[3]}, sum));
  DotDims tileDims;
  tileDims.contracting = {Dims{0, 1, 2}, Dims{0, 1, 2}};
  Value sums = forEachTile(outerCount, init, [&](const Tile &tile, Value result) {
    // Both factors are cleared, since an infinity in another group times zero is NaN.
    auto getFactor = [&](Value value) {
      Value part = slice(value, tile);
      return selectMembers(tile, part, b.splatLike(part, 0));
    };
    Value product = b.dot(getFactor(lhs), getFactor(rhs), tileDims, sum, getPrecisions(op));
    Value position =
        b.add(b.with<MulOp>(tile.group, batches), b.with<DivOp>(tile.outer, outerCount / batches));
    return b.store(result, b.add(b.load(result, position), product), position);
  });
  return b.convert(sums, element);
}

namespace {
struct ExpandRaggedDot : OpRewritePattern<chlo::RaggedDotOp> {
  ExpandRaggedDot(MLIRContext *context, int64_t maxHeight)
      : OpRewritePattern(context), maxHeight(maxHeight) {}

  LogicalResult matchAndRewrite(chlo::RaggedDotOp op, PatternRewriter &rewriter) const override {
    rewriter.replaceOp(op, RaggedProduct(op, rewriter, maxHeight).build());
    return success();
  }

  int64_t maxHeight;
};
} // namespace

void populateRaggedDotPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add<ExpandRaggedDot>(patterns.getContext(), tuning.rowBlocks.maxRaggedRows);
}

} // namespace tenon
