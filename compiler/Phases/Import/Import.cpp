#include "Phases/Import/Import.h"

#include "Phases/Import/Formats.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace tenon;

namespace {

/// The one module in `block`, or a new one around its operations.
OwningOpRef<ModuleOp> takeModule(Block &block, Location loc) {
  if (llvm::hasSingleElement(block)) {
    if (auto module = dyn_cast<ModuleOp>(block.front())) {
      module->remove();
      return module;
    }
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  module->getBody()->getOperations().splice(module->getBody()->end(), block.getOperations());
  return module;
}

} // namespace

void tenon::registerProgramDialects(DialectRegistry &registry) {
  registry.insert<stablehlo::StablehloDialect, chlo::ChloDialect, sdy::SdyDialect,
                  arith::ArithDialect, func::FuncDialect, quant::QuantDialect>();
}

bool tenon::isText(StringRef content) {
  return !isBytecode(llvm::MemoryBufferRef(content, "")) && !looksLikeJaxExport(content);
}

OwningOpRef<ModuleOp> tenon::importModule(llvm::MemoryBufferRef source, MLIRContext &context,
                                          StringRef platform, const CallingConvention &convention) {
  Location loc = FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0);
  if (!isBytecode(source) && looksLikeJaxExport(source.getBuffer())) {
    FailureOr<JaxExport> exported = readJaxExport(source, loc);
    if (failed(exported))
      return nullptr;
    return importModule(*exported->artifact, context, platform, exported->convention);
  }

  Block block;
  if (failed((isBytecode(source) ? readBytecode : readText)(source, block, context)) ||
      failed(checkLimits(block)))
    return nullptr;
  OwningOpRef<ModuleOp> module = takeModule(block, loc);
  if (failed(verify(*module)) || failed(applyCallingConvention(*module, platform, convention)))
    return nullptr;
  return module;
}
