#include "Driver/ProgramContext.h"

#include "Base/Support/DeepStack.h"
#include "Base/Support/Progress.h"
#include "Core/Ops/FirstError.h"
#include "Core/Ops/Locations.h"
#include "Dialect/Tenon/KernelTable.h"
#include "Driver/DumpFolder.h"
#include "Driver/Registration.h"
#include "Driver/RunPhases.h"
#include "Phases/Dispatch/Claims.h"
#include "Phases/Import/Import.h"
#include "Phases/Specialize/Entry.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace tenon;

ProgramContext::ProgramContext(StringRef name)
    : ownedContext(std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED)), name(name),
      context(*ownedContext) {
  context.printOpOnDiagnostic(false);
}

llvm::Error ProgramContext::read(llvm::MemoryBufferRef source, const CallingConvention &convention,
                                 const Target &target) {
  return run([&] {
    DialectRegistry registry;
    registerProgramDialects(registry);
    context.appendDialectRegistry(registry);
    module = importModule(source, context, target.getPlatform(), convention, &untranslated);
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    return success(bool(module));
  });
}

llvm::Error ProgramContext::readOwn(StringRef bytecode) {
  isOwn = true;
  return run([&] {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    // A location may hold an attribute of any dialect.
    context.allowUnregisteredDialects();
    llvm::scope_exit restore([&] { context.allowUnregisteredDialects(false); });
    Block block;
    if (failed(readBytecodeFile({bytecode, name}, &block, &context)))
      return failure();
    module = cast<ModuleOp>(block.front());
    module.get()->remove();
    return success();
  });
}

llvm::Expected<Signature> ProgramContext::readSignature(const CompileOptions &options,
                                                        std::optional<size_t> devices) {
  FailureOr<Signature> signature;
  if (llvm::Error error = run([&]() -> LogicalResult {
        auto entry = findEntry(*module, {options.function, options.platformIndex});
        if (succeeded(entry))
          signature = getSignature(*entry, {options.weightFiles, options.weights}, devices);
        return signature;
      }))
    return error;
  return std::move(*signature);
}

llvm::Error
ProgramContext::runPipeline(const CompileRequest &request, bool keepProgram,
                            function_ref<LogicalResult(ModuleOp, const PipelineRequest &)> work) {
  const CompileOptions &options = request.options;
  if (options.report)
    *options.report = {};
  if (!options.dumpFolder.empty())
    if (llvm::Error error = checkDumpFolder(options, name))
      return error;
  llvm::Expected<Claims> claims = Claims::gather(options, getShippedHandlers(*request.target));
  if (!claims)
    return claims.takeError();
  return run([&]() -> LogicalResult {
    FailureOr<SpecializeOptions> specialize = getSpecialization(*module, options);
    if (failed(specialize))
      return failure();
    specialize->checkDialects = !isOwn;
    OwningOpRef<ModuleOp> copy = keepProgram ? module->clone() : module.release();
    RulesOptions rules{.files = options.rules,
                       .report = options.report,
                       .source = name,
                       .trusted = options.trustRules};
    return work(*copy, {request, *specialize, rules, {&*claims, options.report, name}});
  });
}

static bool bindsWeights(const CompileOptions &options) {
  return !options.weightFiles.empty() || !options.weights.empty();
}

llvm::Expected<std::unique_ptr<ProgramContext>> ProgramContext::duplicate() {
  std::string bytecode;
  llvm::raw_string_ostream out(bytecode);
  if (llvm::Error error = run([&] { return writeBytecodeToFile(*module, out); }))
    return error;
  auto copy = std::make_unique<ProgramContext>(name);
  if (llvm::Error error = copy->readOwn(bytecode))
    return error;
  copy->isOwn = isOwn;
  return copy;
}

llvm::Error ProgramContext::check(const CompileRequest &request) {
  if (bindsWeights(request.options)) {
    auto copy = duplicate();
    return copy ? (*copy)->runPipeline(request, /*keepProgram=*/false, checkProgram)
                : copy.takeError();
  }
  return runPipeline(request, /*keepProgram=*/true, checkProgram);
}

llvm::Expected<std::shared_ptr<Library>>
ProgramContext::compileAfresh(const CompileRequest &request, bool keepProgram) {
  llvm::Expected<LinkedProgram> linked = link(request, keepProgram);
  return linked ? load(*linked) : linked.takeError();
}

llvm::Expected<std::shared_ptr<Library>> ProgramContext::load(const LinkedProgram &linked) {
  return Library::open({linked.bytes->getBuffer(), ""}, {}, linked.kernels);
}

llvm::Expected<LinkedProgram> ProgramContext::link(const CompileRequest &request, bool keepProgram,
                                                   OnLowered onLowered) {
  if (keepProgram && bindsWeights(request.options)) {
    auto copy = duplicate();
    return copy ? (*copy)->link(request, /*keepProgram=*/false, onLowered) : copy.takeError();
  }
  ProgressScope progress(request.options.onProgress, "specialize");
  FailureOr<std::unique_ptr<llvm::MemoryBuffer>> bytes;
  std::vector<NativeKernel> kernels;
  auto compile = [&](ModuleOp program, const PipelineRequest &pipeline) -> LogicalResult {
    ScopedDiagnosticHandler warnings = keepWarnings(request.options.report);
    bytes = compileToLibrary(program, pipeline, onLowered);
    kernels = KernelTable::get(&context).take();
    return bytes;
  };
  if (llvm::Error error = runPipeline(request, keepProgram, compile))
    return error;
  return LinkedProgram{std::move(*bytes), std::move(kernels)};
}

llvm::Error ProgramContext::compileInto(LibraryBuilder &builder, StringRef function,
                                        const CompileRequest &request) {
  return runPipeline(request, /*keepProgram=*/false,
                     [&](ModuleOp program, const PipelineRequest &pipeline) {
                       ScopedDiagnosticHandler warnings = keepWarnings(request.options.report);
                       return tenon::compileInto(builder, function, program, pipeline);
                     });
}

ScopedDiagnosticHandler ProgramContext::keepWarnings(DispatchReport *report) {
  return {&context, [this, report](Diagnostic &diagnostic) {
            if (diagnostic.getSeverity() != DiagnosticSeverity::Warning || !report)
              return failure();
            report->warnings.push_back(
                {Warning::Kind::Other,
                 Places(diagnostic.getLocation(), name).position + ": " + diagnostic.str()});
            return success();
          }};
}

llvm::Error ProgramContext::run(function_ref<LogicalResult()> work) {
  std::lock_guard lock(mutex);
  if (!ownedContext)
    return llvm::createStringError(name +
                                   ": compiling was cut short earlier; read the program again");
  bool isMidway = false;
  llvm::Error result = runOnDeepStack(
      [&]() -> llvm::Error {
        isMidway = true;
        FirstError error(context, name);
        llvm::Error outcome = succeeded(work()) ? llvm::Error::success() : error.take();
        isMidway = false;
        return outcome;
      },
      name);
  if (!isMidway)
    return result;
  // MLIR's structures may be half changed, and then cannot even be destroyed.
  module.release();
  untranslated.release();
  (void)ownedContext.release(); // NOLINT(bugprone-unused-return-value)
  return result;
}
