// The last step of --stablehlo-to-linalg: each op of the core in upstream's dialects.
#include "Core/Linalg/Builder.h"
#include "Core/Linalg/Linalg.h"
#include "Core/Linalg/Passes.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/RuntimeCall.h"
#include "Core/Rewrites/ExpandSwitches.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinDialect.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_CORETOLINALGPASS
#include "Core/Linalg/Passes.h.inc"

static bool isUpstream(Operation *op) {
  return isa_and_present<arith::ArithDialect, func::FuncDialect, scf::SCFDialect,
                         tensor::TensorDialect>(op->getDialect());
}

static LogicalResult checkSignature(func::FuncOp function) {
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
    if (!cast<RankedTensorType>(type).hasStaticShape())
      return refuse(function) << " takes or returns a tensor with a `?`; only static tensors can "
                                 "be exported to linalg";
  return success();
}

/// Lists the ops to convert, or refuses the first that cannot be.
static LogicalResult collectOps(func::FuncOp function, SmallVectorImpl<Operation *> &ops) {
  auto visit = [&](Operation *op) -> WalkResult {
    if (isUpstream(op))
      return WalkResult::advance();
    if (std::string obstacle = findLinalgObstacle(op); !obstacle.empty())
      return refuse(op) << " " << obstacle;
    ops.push_back(op);
    return WalkResult::skip();
  };
  return failure(failed(checkSignature(function)) ||
                 function.walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}

/// Retypes the signature and control flow, after which the casts around each op do nothing.
static void dropSigns(func::FuncOp function) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (isa<RankedTensorType>(value.getType()))
        value.setType(to_linalg::getSignlessType(value.getType()));
  };
  function.walk([&](Block *block) { retype(block->getArguments()); });
  function.walk([&](Operation *op) { retype(op->getResults()); });
  function.walk([](stablehlo::BitcastConvertOp op) {
    op.replaceAllUsesWith(op.getOperand());
    op.erase();
  });
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
}

/// Frameworks' notes stay, unless a stock MLIR could not parse them.
static void dropForeignAttributes(Operation *op) {
  AttrTypeReplacer replacer;
  auto isForeign = [](NamedAttribute entry) {
    auto check = [](auto part) {
      return WalkResult(success(isa<BuiltinDialect>(part.getDialect())));
    };
    return entry.getValue()
        .walk([&](Attribute part) { return check(part); }, [&](Type part) { return check(part); })
        .wasInterrupted();
  };
  replacer.addReplacement([&](DictionaryAttr entries) -> Attribute {
    auto kept = llvm::to_vector(entries.getValue());
    llvm::erase_if(kept, isForeign);
    return DictionaryAttr::get(op->getContext(), kept);
  });
  auto filter = [&](Attribute value) { return value ? replacer.replace(value) : value; };
  op->setDiscardableAttrs(cast<DictionaryAttr>(filter(op->getDiscardableAttrDictionary())));
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    function.setArgAttrsAttr(cast_or_null<ArrayAttr>(filter(function.getArgAttrsAttr())));
    function.setResAttrsAttr(cast_or_null<ArrayAttr>(filter(function.getResAttrsAttr())));
  }
}

namespace {
struct CoreToLinalgPass : impl::CoreToLinalgPassBase<CoreToLinalgPass> {
  void runOnOperation() override {
    // An exported function has no way to fail.
    getOperation().walk([](NativeCallOp call) {
      if (int64_t(call.getKernel()) == int64_t(RuntimeKernel::RequireShape))
        call.erase();
    });
    auto functions = getOperation().getOps<func::FuncOp>();
    SmallVector<Operation *> ops;
    for (func::FuncOp function : functions)
      if (failed(collectOps(function, ops)))
        return signalPassFailure();
    IRRewriter rewriter(&getContext());
    for (Operation *op : ops)
      if (failed(convertToLinalg(rewriter, op)))
        return signalPassFailure();
    for (func::FuncOp function : functions) {
      if (!function.isExternal())
        dropSigns(function);
      dropForeignAttributes(function);
    }
    expandSwitches(getOperation());
    dropForeignAttributes(getOperation());
  }
};
} // namespace

} // namespace tenon
