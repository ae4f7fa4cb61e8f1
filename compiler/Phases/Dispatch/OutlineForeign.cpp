#include "Core/Ops/Foreign.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Dispatch/LiftControlFlow.h"
#include "Phases/Dispatch/Passes.h"
#include "Phases/Dispatch/Scalars.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tenon {
#define GEN_PASS_DEF_OUTLINEFOREIGNPASS
#include "Phases/Dispatch/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// Says in StableHLO what needs no kernel: a constant tensor, and a change of signedness.
static void replaceByStableHlo(Operation *op) {
  if (op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResult(0).getType()))
    return;
  IRRewriter rewriter(op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (type.getElementType().isIndex())
    return;
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    rewriter.replaceOpWithNewOp<stablehlo::ConstantOp>(op, cast<ElementsAttr>(constant.getValue()));
  else if (isa<UnrealizedConversionCastOp, tensor::BitcastOp>(op) && op->getNumOperands() == 1)
    rewriter.replaceOpWithNewOp<stablehlo::BitcastConvertOp>(op, type, op->getOperand(0));
}

/// Whether each kernel that uses `op` gets a copy of it rather than its value.
static bool isCopiedIn(Operation *op) {
  return op && op->getNumOperands() == 0 && isForeign(op) &&
         (op->hasTrait<OpTrait::ConstantLike>() || isa<tensor::EmptyOp>(op));
}

static LogicalResult checkCrossing(Value value) {
  auto type = dyn_cast<RankedTensorType>(getBoxType(value.getType()));
  if (type && type.hasStaticShape() && !type.getElementType().isIndex())
    return success();
  return emitError(value.getLoc())
         << "ops of upstream dialects exchange a " << value.getType()
         << " with the rest of the program; expected a scalar, or a tensor of static shape whose"
            " elements are not indices";
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  LogicalResult run(Block &block) {
    if (failed(prepare(block)))
      return failure();
    SmallVector<SmallVector<Operation *>> runs(1);
    for (Operation &op : block) {
      if (isForeign(&op))
        runs.back().push_back(&op);
      else if (!runs.back().empty())
        runs.emplace_back();
    }
    // Users go first, so that they still see which operands they can copy in.
    for (Operation &op : block)
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          if (!isForeign(&op) && failed(run(inner)))
            return failure();
    for (ArrayRef<Operation *> ops : llvm::reverse(runs))
      if (!ops.empty() && failed(outline(ops)))
        return failure();
    return success();
  }

private:
  /// Leaves in `block` only foreign ops that are foreign throughout.
  static LogicalResult prepare(Block &block) {
    for (Block::iterator next = block.begin(); next != block.end();) {
      Operation *op = &*next++, *previous = op->getPrevNode();
      if (!isForeign(op))
        continue;
      auto isOwn = [](Operation *inner) { return WalkResult(success(isForeign(inner))); };
      if (op->walk(isOwn).wasInterrupted()) {
        if (failed(liftControlFlow(op)))
          return failure();
        next = previous ? std::next(previous->getIterator()) : block.begin();
      } else if (op->walk([](Operation *inner) {
                     return WalkResult(checkForeignOp(inner, "a handler"));
                   }).wasInterrupted()) {
        return failure();
      } else {
        replaceByStableHlo(op);
      }
    }
    return success();
  }

  /// A scalar from an earlier run stands in as the launch's operand until that run is outlined
  /// and replaces it by its box.
  LogicalResult outline(ArrayRef<Operation *> ops) {
    OpBuilder b(ops.back()->getContext());
    Location loc = b.getFusedLoc(llvm::map_to_vector(ops, std::mem_fn(&Operation::getLoc)));
    auto kernel = KernelOp::create(b, loc, "foreign", KernelKind::Foreign, AffineMapAttr());
    symbols.insert(kernel);
    if (symbols.getOp()->hasAttr(kConfinedAttrName))
      kernel->setAttr(kConfinedAttrName, b.getUnitAttr());
    Block *body = b.createBlock(&kernel.getRegion());

    SetVector<Value> inputs;
    IRMapping inside;
    for (Operation *op : ops) {
      SetVector<Value> used(llvm::from_range, op->getOperands());
      getUsedValuesDefinedAbove(op->getRegions(), used);
      for (Value value : used) {
        if (inside.contains(value))
          continue;
        if (isCopiedIn(value.getDefiningOp())) {
          b.clone(*value.getDefiningOp(), inside);
          continue;
        }
        if (failed(checkCrossing(value)))
          return failure();
        inputs.insert(value);
        Value argument = body->addArgument(getBoxType(value.getType()), value.getLoc());
        inside.map(value, unbox(b, argument, value.getType()));
      }
      b.clone(*op, inside);
    }

    DenseSet<Operation *> own(llvm::from_range, ops);
    auto isOutside = [&](Operation *user) {
      return !own.contains(ops.front()->getBlock()->findAncestorOpInBlock(*user));
    };
    SmallVector<Value> results, yielded;
    for (Operation *op : ops)
      for (Value result : op->getResults()) {
        if (llvm::none_of(result.getUsers(), isOutside))
          continue;
        if (failed(checkCrossing(result)))
          return failure();
        results.push_back(result);
        yielded.push_back(box(b, inside.lookup(result)));
      }
    YieldOp::create(b, loc, yielded);

    if (results.empty()) {
      symbols.erase(kernel);
    } else {
      b.setInsertionPointAfter(ops.back());
      auto launch = LaunchOp::create(b, loc, ValueRange(yielded).getTypes(), kernel.getSymName(),
                                     inputs.getArrayRef());
      for (auto [result, boxed] : llvm::zip_equal(results, launch.getResults()))
        result.replaceAllUsesWith(boxed);
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
    return success();
  }

  SymbolTable symbols;
};

struct OutlineForeign : tenon::impl::OutlineForeignPassBase<OutlineForeign> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (Block &block : function.getBody())
        if (failed(outliner.run(block)))
          return signalPassFailure();
  }
};
} // namespace
