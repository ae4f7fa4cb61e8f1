#include "Dialect/Tenon/Attributes.h"
#include "Phases/Specialize/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_FOLLOWJAXPASS
#include "Phases/Specialize/Passes.h.inc"

/// JAX names its module after `jit` or `pmap`, and leaves notes on it and on its entry's results.
static bool isFromJax(ModuleOp module) {
  auto hasNote = [](ArrayRef<NamedAttribute> attributes) {
    return llvm::any_of(attributes, [](NamedAttribute entry) {
      return entry.getName().strref().starts_with("jax.");
    });
  };
  auto hasNotedResult = [&](func::FuncOp function) {
    return llvm::any_of(llvm::seq(function.getNumResults()), [&](unsigned number) {
      return hasNote(function_interface_impl::getResultAttrs(function, number));
    });
  };
  StringRef name = module.getName().value_or("");
  return name.starts_with("jit_") || name.starts_with("pmap_") || hasNote(module->getAttrs()) ||
         llvm::any_of(module.getOps<func::FuncOp>(), hasNotedResult);
}

/// Whether an index moves a window of more than one element.
static bool movesWindows(stablehlo::ScatterOp op) {
  auto dims = op.getScatterDimensionNumbers();
  return !llvm::all_of(dims.getScatterDimsToOperandDims(), [&](int64_t dim) {
    return llvm::is_contained(dims.getInsertedWindowDims(), dim);
  });
}

namespace {
struct FollowJaxPass : impl::FollowJaxPassBase<FollowJaxPass> {
  void runOnOperation() override {
    if (isFromJax(getOperation()))
      getOperation().walk([&](stablehlo::ScatterOp op) {
        if (movesWindows(op))
          op->setDiscardableAttr(kDropsWindowsAttrName, UnitAttr::get(&getContext()));
      });
  }
};
} // namespace

} // namespace tenon
