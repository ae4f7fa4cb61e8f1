#include "Phases/Import/Import.h"

#include "Phases/Import/Formats.h"
#include "Phases/Import/Passes.h"
#include "Phases/Import/Translate/Passes.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"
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

/// MLIR's parser stops at an unknown op that is not in generic form, with advice for those who
/// build compilers. This is the name in that message, or empty.
StringRef findUnknownOp(StringRef message) {
  auto [before, rest] = message.split("custom op '");
  auto [name, after] = rest.split('\'');
  return before.ends_with("not found for ") || after.starts_with(" is unknown") ? name : "";
}

LogicalResult read(llvm::MemoryBufferRef source, Block &block, Location loc) {
  MLIRContext &context = *loc.getContext();
  bool gaveReason = false;
  ScopedDiagnosticHandler reword(&context, [&](Diagnostic &diagnostic) {
    gaveReason = true;
    std::string message = diagnostic.str();
    if (StringRef name = findUnknownOp(message); !name.empty()) {
      diagnostic = Diagnostic(diagnostic.getLocation(), diagnostic.getSeverity());
      diagnostic << describeUnknownOp(name);
    }
    return failure();
  });
  // For their attributes. `admitOps` refuses their ops.
  llvm::scope_exit restore([&, allowed = context.allowsUnregisteredDialects()] {
    context.allowUnregisteredDialects(allowed);
  });
  context.allowUnregisteredDialects();
  LogicalResult result = (isBytecode(source) ? readBytecode : readText)(source, block, context);
  // Upstream's parser of `shape.const_shape` gives none.
  if (failed(result) && !gaveReason)
    emitError(loc, "an op is malformed, such as a 'shape.const_shape' without a list of integers");
  return result;
}

/// Leaves verified StableHLO of whatever a reader gave.
LogicalResult normalize(ModuleOp module, bool hasUnknownAttributes,
                        OwningOpRef<ModuleOp> *untranslated) {
  FailureOr<ForeignForms> foreign = admitOps(module);
  if (failed(foreign) || (hasUnknownAttributes && failed(quoteUnknownAttributes(module))) ||
      failed(verify(module)))
    return failure();
  if (foreign->ops && untranslated)
    *untranslated = module.clone();
  if (foreign->ops && (failed(translate(module)) || failed(verify(module))))
    return failure();
  return failure(foreign->manualRegions &&
                 (failed(formManualRegions(module)) || failed(verify(module))));
}

} // namespace

void tenon::registerProgramDialects(DialectRegistry &registry) {
  registry.insert<stablehlo::StablehloDialect, chlo::ChloDialect, sdy::SdyDialect,
                  func::FuncDialect, quant::QuantDialect>();
  registerTranslatedDialects(registry);
}

bool tenon::isText(StringRef content) {
  return !isBytecode(llvm::MemoryBufferRef(content, "")) && !looksLikeJaxExport(content);
}

OwningOpRef<ModuleOp> tenon::importModule(llvm::MemoryBufferRef source, MLIRContext &context,
                                          StringRef platform, const CallingConvention &convention,
                                          OwningOpRef<ModuleOp> *untranslated) {
  Location loc = FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0);
  if (std::optional<std::string> refusal = describeOtherFormat(source.getBuffer())) {
    emitError(loc, *refusal);
    return nullptr;
  }
  if (!isBytecode(source) && looksLikeJaxExport(source.getBuffer())) {
    FailureOr<JaxExport> exported = readJaxExport(source, loc);
    if (failed(exported))
      return nullptr;
    return importModule(*exported->artifact, context, platform, exported->convention);
  }

  Block block;
  bool hasUnknownAttributes = false;
  if (failed(read(source, block, loc)) || failed(checkLimits(block, &hasUnknownAttributes)))
    return nullptr;
  OwningOpRef<ModuleOp> module = takeModule(block, loc);
  // A copy would lack what the convention says.
  bool hasConvention = !convention.platforms.empty() || !convention.arguments.empty();
  if (failed(normalize(*module, hasUnknownAttributes, hasConvention ? nullptr : untranslated)) ||
      failed(applyCallingConvention(*module, platform, convention)))
    return nullptr;
  return module;
}
