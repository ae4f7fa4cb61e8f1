// Tells the emitter when only some places of a sort are read, as they are in a top-k or a median.
#include "Phases/Simplify/Expand/PartialSort.h"

#include "Core/Ops/Builder.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Simplify/Expand/Patterns.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {
/// The attributes' values, which are null where all places may be read.
struct Places {
  Attribute skipped, read;
  bool operator==(const Places &) const = default;
};
} // namespace

/// Nothing is known unless all users are slices.
static Places findPlaces(SortOp op) {
  int64_t dim = op.getDimension() + (op.getDimension() < 0 ? getRank(op.getResult(0)) : 0);
  int64_t begin = INT64_MAX, end = 1;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (!slice || ShapedType::isDynamic(slice.getLimitIndices()[dim]))
      return {};
    begin = std::min(begin, slice.getStartIndices()[dim]);
    end = std::max(end, slice.getLimitIndices()[dim]);
  }
  Builder b(op);
  return {begin > 0 && begin < end ? b.getI64IntegerAttr(begin) : Attribute(),
          b.getI64IntegerAttr(end)};
}

static LogicalResult note(SortOp op, Places places, PatternRewriter &rewriter) {
  if (places == Places{op->getDiscardableAttr(kPlacesSkippedAttrName),
                       op->getDiscardableAttr(kPlacesReadAttrName)})
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    for (auto [name, value] : {std::pair(kPlacesSkippedAttrName, places.skipped),
                               std::pair(kPlacesReadAttrName, places.read)}) {
      op->removeDiscardableAttr(name);
      if (value)
        op->setDiscardableAttr(name, value);
    }
  });
  return success();
}

/// Whatever the program itself said is overwritten.
static LogicalResult notePlaces(SortOp op, PatternRewriter &rewriter) {
  return note(op, findPlaces(op), rewriter);
}

/// What was noted stays true when a rewrite moves the slices away from the sort.
static LogicalResult narrowPlaces(SortOp op, PatternRewriter &rewriter) {
  Places places = findPlaces(op);
  return places.read ? note(op, places, rewriter) : failure();
}

void populatePartialSortPatterns(RewritePatternSet &patterns) { patterns.add(notePlaces); }

void populateSortNarrowingPatterns(RewritePatternSet &patterns) { patterns.add(narrowPlaces); }

} // namespace tenon
