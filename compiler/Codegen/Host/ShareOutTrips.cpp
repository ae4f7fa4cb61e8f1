#include "Codegen/Host/Passes.h"
#include "Core/Ops/LoopMarks.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tenon {
#define GEN_PASS_DEF_SHAREOUTTRIPSPASS
#include "Codegen/Host/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// More tasks than this would balance the threads no better.
static constexpr int64_t kMaxTasks = 128;

/// Whether planning has left the trips nothing in common but the buffers that they update. A
/// profiler's probes are calls, and so keep the trips in order.
static bool staysIndependent(scf::WhileOp loop) {
  auto isShared = [&](Value buffer) {
    return !loop->isAncestor(buffer.getParentRegion()->getParentOp());
  };
  WalkResult result = loop->walk([&](Operation *op) {
    bool conflicts = TypeSwitch<Operation *, bool>(op)
                         .Case([&](RunOp run) { return llvm::any_of(run.getWrites(), isShared); })
                         .Case([&](CopyOp copy) { return isShared(copy.getTarget()); })
                         .Case([&](StoreOp store) { return isShared(store.getBuffer()); })
                         .Case([&](ArenaOp arena) { return !arena->hasAttr(kTripArenaAttrName); })
                         .Default(llvm::IsaPred<CallOpInterface, RunNativeOp, CheckOp>);
    return WalkResult(failure(conflicts));
  });
  return !result.wasInterrupted() && loop.getInits().size() == 1 && loop.use_empty() &&
         loop.getInits()[0].getType().isInteger(64);
}

/// Moves `loop` to a function of its own, so that its stack is no part of the entry's.
static void outline(scf::WhileOp loop, SymbolTable &symbols) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(loop->getRegions(), used);
  ImplicitLocOpBuilder b(loop.getLoc(), loop.getContext());
  auto function = func::FuncOp::create(b, "tenon.trips", b.getFunctionType({}, {}));
  function.setPrivate();
  symbols.insert(function);
  b.setInsertionPointToStart(function.addEntryBlock());
  SmallVector<Value> arguments;
  for (Value value : used) {
    Value inside;
    if (auto constant = value.getDefiningOp<arith::ConstantOp>()) {
      inside = b.clone(*constant)->getResult(0);
    } else {
      inside = function.front().addArgument(value.getType(), value.getLoc());
      arguments.push_back(value);
    }
    for (Region &region : loop->getRegions())
      replaceAllUsesInRegionWith(value, inside, region);
  }
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
  Operation *end = func::ReturnOp::create(b);
  b.setInsertionPoint(loop);
  func::CallOp::create(b, function, arguments);
  loop->moveBefore(end);
}

/// Has each task run the loop over a range of its trips, in memory of its own.
static void divideAmongTasks(scf::WhileOp loop, int64_t trips) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto number = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 64); };
  int64_t tripsEach = llvm::divideCeilSigned(trips, kMaxTasks);
  auto tasks = ParallelOp::create(b, number(llvm::divideCeilSigned(trips, tripsEach)));
  Value task = b.createBlock(&tasks.getRegion(), {}, b.getI64Type(), b.getLoc())->getArgument(0);
  Value begin = arith::MulIOp::create(b, task, number(tripsEach));
  Value end =
      arith::MinSIOp::create(b, arith::AddIOp::create(b, begin, number(tripsEach)), number(trips));
  loop->moveBefore(YieldOp::create(b, ValueRange()));
  loop->setOperand(0, begin);
  b.setInsertionPoint(loop.getConditionOp());
  loop.getConditionOp().getConditionMutable().assign(
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, loop.getBeforeArguments()[0], end));

  b.setInsertionPoint(loop);
  loop->walk([&](ArenaOp arena) {
    int64_t bytes = arena->getAttrOfType<IntegerAttr>(kTripArenaAttrName).getInt();
    arena.replaceAllUsesWith(
        ScratchOp::create(b, arena.getType(), b.getConstantAffineMap(bytes)).getResult());
    arena.erase();
  });
}

namespace {
struct ShareOutTrips : tenon::impl::ShareOutTripsPassBase<ShareOutTrips> {
  void runOnOperation() override {
    SmallVector<std::pair<scf::WhileOp, int64_t>> loops;
    getOperation().walk<WalkOrder::PreOrder>([&](scf::WhileOp loop) {
      auto trips = loop->getAttrOfType<IntegerAttr>(kIndependentAttrName);
      if (trips && staysIndependent(loop))
        loops.emplace_back(loop, trips.getInt());
      return trips ? WalkResult::skip() : WalkResult::advance();
    });
    SymbolTable symbols(getOperation());
    for (auto [loop, trips] : loops) {
      outline(loop, symbols);
      divideAmongTasks(loop, trips);
    }
  }
};
} // namespace
