#include "Core/Mesh/Grid.h"
#include "Core/Ops/PlatformIndex.h"
#include "Phases/Specialize/Entry.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_SELECTENTRYPASS
#include "Phases/Specialize/Passes.h.inc"

static FailureOr<func::FuncOp> findFunction(ModuleOp module, StringRef requested) {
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

FailureOr<func::FuncOp> findEntry(ModuleOp module, const SpecializeOptions &options) {
  FailureOr<func::FuncOp> entry = findFunction(module, options.function);
  if (failed(entry) || takesPlatformIndex(*entry) == options.platformIndex.has_value())
    return entry;
  if (options.platformIndex)
    return emitError(entry->getLoc())
           << "'" << entry->getName() << "' takes no platform index, so give none; only the bare "
           << "artifact or text of an export for several platforms needs one";
  return emitError(entry->getLoc())
         << "this is a multi-platform export that does not name its platforms; give the position "
         << "of \"cpu\" among them, counted from 0, with --platform-index N (platform_index=N in "
         << "Python), or use Exported.serialize(), which names them";
}

namespace {
struct SelectEntryPass : impl::SelectEntryPassBase<SelectEntryPass> {
  using Base::Base;

  void runOnOperation() override {
    SpecializeOptions options{function};
    if (platformIndex >= 0)
      options.platformIndex = std::min<int64_t>(platformIndex, UINT_MAX);
    FailureOr<func::FuncOp> entry = findEntry(getOperation(), options);
    if (failed(entry) ||
        (options.platformIndex && failed(fixPlatformIndex(*entry, *options.platformIndex))))
      return signalPassFailure();
    // Callers were told of the signature before any dead code went.
    FailureOr<bool> perDevice = isPerDevice(*entry);
    if (failed(perDevice) || failed(takePartitionsFromMeshes(getOperation())))
      return signalPassFailure();
    getOperation()->removeAttr(kPerDeviceAttrName);
    if (*perDevice)
      getOperation()->setAttr(kPerDeviceAttrName, UnitAttr::get(&getContext()));
    for (auto other : getOperation().getOps<func::FuncOp>())
      other.setPrivate();
    entry->setPublic();
  }
};
} // namespace

} // namespace tenon
