// Linking as a pass, which lets tenon-opt finish a compilation from printed IR.
#include "Codegen/Link/Architecture.h"
#include "Codegen/Link/Link.h"
#include "Codegen/Link/Output.h"
#include "Codegen/Link/Passes.h"
#include "Core/Registry/KernelRecord.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {
#define GEN_PASS_DEF_LINKPASS
#include "Codegen/Link/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static LogicalResult checkLowered(ModuleOp module) {
  auto check = [](Operation *op) -> WalkResult {
    if (isa<EntryOp, SiteOp>(op) || isa_and_present<LLVM::LLVMDialect>(op->getDialect()))
      return success();
    return emitError(op->getLoc())
           << "cannot link '" << op->getName()
           << "'; run the remaining phases first, with --tenon-phases=after=PHASE";
  };
  return failure(module.getBody()->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

namespace {
struct LinkPass : tenon::impl::LinkPassBase<LinkPass> {
  using Base::Base;

  void runOnOperation() override {
    OwningOpRef<ModuleOp> copy = getOperation().clone();
    if (failed(link(*copy)))
      signalPassFailure();
    markAllAnalysesPreserved();
  }

  LogicalResult link(ModuleOp module) {
    auto refuse = [&](const Twine &why) { return emitError(UnknownLoc::get(&getContext()), why); };
    if (output.empty())
      return refuse("expected the library's path, as in --tenon-link=output=model.so");
    llvm::Expected<Processor> target = Processor::get(cpu, triple);
    if (!target)
      return refuse(toString(target.takeError()));
    if (failed(checkLowered(module)) || failed(restoreKernels(module)))
      return failure();

    llvm::Expected<Output> files = Output::plan(output, /*hasSideFile=*/false);
    if (!files)
      return refuse(toString(files.takeError()));
    LibraryBuilder builder(*target, getRuntimeArchive(*target), *files);
    auto file = module.getLoc()->findInstanceOf<FileLineColLoc>();
    if (failed(builder.add(module,
                           {.optimize = optimize, .source = file ? file.getFilename().str() : ""})))
      return failure();
    if (llvm::Error error = builder.write())
      return refuse(toString(std::move(error)));
    return success();
  }
};
} // namespace
