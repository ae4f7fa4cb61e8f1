// Buffers take and give back ranges of the arena in program order, so two share memory only if
// their lives do not overlap. Sizes may be symbolic, and `s0 * 64` cannot be compared with `4096`.
// Each size is therefore split into a unit and a constant count, each unit has a pool of its own,
// and the pools lie one after another.
#include "Core/Ops/LoopMarks.h"
#include "Dialect/Tenon/Extents.h"
#include "Phases/Plan/Passes.h"
#include "tenon/runtime.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <map>
#include <set>

namespace tenon {
#define GEN_PASS_DEF_PLACEBUFFERSPASS
#include "Phases/Plan/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static constexpr int64_t kAlignment = TENON_WORKSPACE_ALIGNMENT;
/// No process can map more, and sums of two such sizes cannot overflow.
static constexpr int64_t kMaxBytes = int64_t(1) << 60;

namespace {

/// A best-fit allocator of ranges, which grows when no hole is large enough.
class Pool {
public:
  int64_t allocate(int64_t count) {
    if (auto best = holesBySize.lower_bound({count, 0}); best != holesBySize.end()) {
      auto [length, start] = *best;
      removeHole(start);
      addHole(start + count, length - count);
      return start;
    }
    // A hole at the end is too short, but the pool then grows by less.
    int64_t start = absorbHoleEndingAt(size);
    size = start + count;
    return start;
  }

  void free(int64_t start, int64_t count) {
    int64_t end = start + count;
    if (holes.contains(end))
      end += removeHole(end);
    start = absorbHoleEndingAt(start);
    addHole(start, end - start);
  }

  int64_t getSize() const { return size; }

private:
  void addHole(int64_t start, int64_t length) {
    if (length == 0)
      return;
    holes[start] = length;
    holesBySize.insert({length, start});
  }

  int64_t removeHole(int64_t start) {
    int64_t length = holes.extract(start).mapped();
    holesBySize.erase({length, start});
    return length;
  }

  /// Returns where the hole began, or `end` if there is none.
  int64_t absorbHoleEndingAt(int64_t end) {
    auto next = holes.lower_bound(end);
    if (next == holes.begin())
      return end;
    auto [start, length] = *std::prev(next);
    return start + length == end ? end - removeHole(start) : end;
  }

  /// The free ranges: the length at each start, and the same as (length, start). None are adjacent.
  std::map<int64_t, int64_t> holes;
  std::set<std::pair<int64_t, int64_t>> holesBySize;
  int64_t size = 0;
};

/// `count` units from `start` on, in the pool of that unit.
struct Placement {
  AffineExpr unit;
  int64_t count = 0;
  int64_t start = 0;
};

class ArenaPlanner {
public:
  /// Returns the arena's size.
  FailureOr<AffineExpr> run(Operation *function) {
    SmallVector<DeallocOp> deallocs;
    WalkResult result = function->walk([&](Operation *op) -> WalkResult {
      if (auto alloc = dyn_cast<AllocOp>(op))
        return place(alloc);
      if (auto dealloc = dyn_cast<DeallocOp>(op)) {
        Placement placement = placements.lookup(dealloc.getBuffer().getDefiningOp());
        if (placement.count != 0)
          pools[placement.unit].free(placement.start, placement.count);
        deallocs.push_back(dealloc);
      }
      return success();
    });
    if (result.wasInterrupted())
      return failure();
    for (DeallocOp dealloc : deallocs)
      dealloc.erase();

    AffineExpr end = getAffineConstantExpr(0, function->getContext());
    DenseMap<AffineExpr, AffineExpr> bases;
    for (auto &[unit, pool] : pools) {
      bases[unit] = end;
      end = end + unit * pool.getSize();
    }
    IRRewriter rewriter(function->getContext());
    for (auto [alloc, placement] : placements) {
      rewriter.setInsertionPoint(alloc);
      AffineExpr offset = bases[placement.unit] + placement.unit * placement.start;
      auto arena = ArenaOp::create(rewriter, alloc->getLoc(), getExtentMap(offset));
      arena->setDiscardableAttrs(alloc->getDiscardableAttrDictionary());
      rewriter.replaceOp(alloc, arena);
    }
    return end;
  }

private:
  LogicalResult place(AllocOp alloc) {
    Placement placement = measure(alloc.getBytes().getResult(0));
    Pool &pool = pools[placement.unit];
    if (placement.count > 0)
      placement.start = pool.allocate(placement.count);
    if (pool.getSize() > kMaxBytes)
      return emitError(alloc.getLoc(), "the program needs more memory than can be addressed");
    placements[alloc] = placement;
    return success();
  }

  /// Splits a size so that every offset is aligned:
  /// - a constant has the unit 1, and is rounded up;
  /// - an aligned constant times symbolic factors, as in `s0 * s1 * 256`, has those as its unit;
  /// - anything else is rounded up and is its own unit, so it shares only with equal sizes.
  Placement measure(AffineExpr bytes) {
    int64_t coefficient = 1;
    SmallVector<AffineExpr> factors;
    factorize(bytes, coefficient, factors);
    AffineExpr unit = getAffineConstantExpr(1, bytes.getContext());
    if (factors.empty())
      return {unit, llvm::divideCeilSigned(std::min(coefficient, kMaxBytes + 1), kAlignment) *
                        kAlignment};
    if (coefficient <= 0 || coefficient > kMaxBytes || coefficient % kAlignment != 0)
      return {bytes.ceilDiv(kAlignment) * kAlignment, 1};
    llvm::sort(factors, [&](AffineExpr a, AffineExpr b) { return ranks.at(a) < ranks.at(b); });
    for (AffineExpr factor : factors)
      unit = unit * factor;
    return {unit, coefficient};
  }

  /// A coefficient that overflows saturates, which `measure` takes for too large.
  void factorize(AffineExpr product, int64_t &coefficient, SmallVectorImpl<AffineExpr> &factors) {
    if (auto constant = dyn_cast<AffineConstantExpr>(product)) {
      coefficient = llvm::checkedMul(coefficient, constant.getValue()).value_or(INT64_MAX);
    } else if (product.getKind() == AffineExprKind::Mul) {
      factorize(cast<AffineBinaryOpExpr>(product).getLHS(), coefficient, factors);
      factorize(cast<AffineBinaryOpExpr>(product).getRHS(), coefficient, factors);
    } else {
      ranks.try_emplace(product, ranks.size());
      factors.push_back(product);
    }
  }

  llvm::MapVector<AffineExpr, Pool> pools;
  llvm::MapVector<Operation *, Placement> placements;
  /// An order on factors, so that equal products are spelled alike.
  DenseMap<AffineExpr, size_t> ranks;
};

} // namespace

static AffineConstantExpr getStaticBytes(AllocOp alloc) {
  return dyn_cast<AffineConstantExpr>(alloc.getBytes().getResult(0));
}

static void noteSizeIfInLoop(AllocOp alloc) {
  auto isInLoop = [](Operation *user) { return user->getParentOfType<scf::WhileOp>(); };
  if (AffineConstantExpr bytes = getStaticBytes(alloc);
      bytes && llvm::any_of(alloc->getUsers(), isInLoop))
    alloc->setDiscardableAttr(kBytesAttrName, Builder(alloc).getI64IntegerAttr(bytes.getValue()));
}

/// Makes the buffers of an independent trip parts of one, of which each thread can have its own.
static LogicalResult gatherBuffers(scf::WhileOp loop) {
  auto isDynamic = [](AllocOp alloc) { return WalkResult(failure(!getStaticBytes(alloc))); };
  if (loop->walk(isDynamic).wasInterrupted())
    return success();
  FailureOr<AffineExpr> bytes = ArenaPlanner().run(loop);
  if (failed(bytes))
    return failure();
  // The condition is a comparison of scalars, so the body has all the buffers.
  auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getAfterBody());
  auto whole = AllocOp::create(b, getExtentMap(*bytes));
  whole->setDiscardableAttr(kTripArenaAttrName,
                            b.getI64IntegerAttr(getStaticBytes(whole).getValue()));
  loop.getAfter().walk([&](ArenaOp part) {
    b.setInsertionPoint(part);
    Value offset =
        LLVM::ConstantOp::create(b, b.getI64Type(), part.getOffset().getSingleConstantResult());
    auto address = LLVM::GEPOp::create(b, part.getType(), b.getI8Type(), whole, ValueRange(offset));
    address->setDiscardableAttrs(part->getDiscardableAttrDictionary());
    part.replaceAllUsesWith(address.getResult());
    part.erase();
  });
  b.setInsertionPoint(loop.getYieldOp());
  DeallocOp::create(b, whole);
  return success();
}

namespace {
struct PlaceBuffers : tenon::impl::PlaceBuffersPassBase<PlaceBuffers> {
  void runOnOperation() override {
    getOperation().walk(noteSizeIfInLoop);
    WalkResult result = getOperation().walk<WalkOrder::PreOrder>([](scf::WhileOp loop) {
      if (!loop->hasAttr(kIndependentAttrName))
        return WalkResult::advance();
      return failed(gatherBuffers(loop)) ? WalkResult::interrupt() : WalkResult::skip();
    });
    if (result.wasInterrupted())
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>()) {
      FailureOr<AffineExpr> bytes = ArenaPlanner().run(symbols.lookup(entry.getFunction()));
      if (failed(bytes))
        return signalPassFailure();
      entry.setArena(getExtentMap(*bytes));
    }
  }
};

} // namespace
