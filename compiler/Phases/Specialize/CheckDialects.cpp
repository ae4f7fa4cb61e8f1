#include "Phases/Specialize/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_CHECKDIALECTSPASS
#include "Phases/Specialize/Passes.h.inc"

namespace {
struct CheckDialectsPass : impl::CheckDialectsPassBase<CheckDialectsPass> {
  void runOnOperation() override {
    static constexpr StringRef kDialects[] = {"stablehlo", "chlo", "sdy", "func"};
    auto check = [](Operation *op) -> WalkResult {
      if (llvm::is_contained(kDialects, op->getName().getDialectNamespace()))
        return success();
      return emitError(op->getLoc())
             << "'" << op->getName() << "' is not supported; expected ops of these dialects: "
             << llvm::join(ArrayRef(kDialects), ", ");
    };
    if (getOperation().getBody()->walk<WalkOrder::PreOrder>(check).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
