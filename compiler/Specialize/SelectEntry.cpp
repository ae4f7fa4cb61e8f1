#include "Specialize/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_SELECTENTRYPASS
#include "Specialize/Passes.h.inc"

static FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef requested) {
  StringRef name = requested.empty() ? "main" : requested;
  SmallVector<func::FuncOp> candidates;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    if (function.getName() == name)
      return function;
    if (function.isPublic())
      candidates.push_back(function);
  }
  if (requested.empty() && candidates.size() == 1)
    return candidates.front();

  InFlightDiagnostic error = emitError(module.getLoc());
  error << "the program defines no function '" << name << "'";
  if (!candidates.empty()) {
    error << "; choose one of ";
    llvm::interleaveComma(candidates, error, [&](func::FuncOp candidate) {
      error << "'" << candidate.getName() << "'";
    });
  }
  return error;
}

static LogicalResult checkSinglePlatform(func::FuncOp entry) {
  for (unsigned index : llvm::seq(entry.getNumArguments())) {
    auto constant = entry.getArgAttrOfType<StringAttr>(index, "jax.global_constant");
    if (constant && constant == "_platform_index")
      return emitError(entry.getLoc())
             << "a multi-platform export is not supported: '" << entry.getName()
             << "' takes a platform index; export with platforms=['cpu']";
  }
  return success();
}

namespace {
struct SelectEntryPass : impl::SelectEntryPassBase<SelectEntryPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findEntry(getOperation(), function);
    if (failed(entry) || failed(checkSinglePlatform(*entry)))
      return signalPassFailure();
    for (auto other : getOperation().getOps<func::FuncOp>())
      other.setPrivate();
    entry->setPublic();
  }
};
} // namespace

void addSpecializePasses(OpPassManager &pm, StringRef function) {
  pm.addPass(createCheckDialectsPass());
  pm.addPass(createSelectEntryPass({function.str()}));
  pm.addPass(createSymbolDCEPass());
}

} // namespace tenon
