// The way from StableHLO to a library. docs/architecture.md gives the reasons.
#include "Pipeline.h"

#include "Base/Support/Files.h"
#include "Codegen/Host/Passes.h"
#include "Codegen/Link/Link.h"
#include "Codegen/Link/Passes.h"
#include "Codegen/Math/Passes.h"
#include "Codegen/Probes/Passes.h"
#include "Core/Linalg/Passes.h"
#include "Core/Scalar/Passes.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases.h"
#include "Phases/Dispatch/Passes.h"
#include "Phases/Fuse/Passes.h"
#include "Phases/Partition/Passes.h"
#include "Phases/Plan/Passes.h"
#include "Phases/Precompute/Passes.h"
#include "Phases/Simplify/Passes.h"
#include "Phases/Specialize/Passes.h"
#include "Targets/Cpu/Foreign/Passes.h"
#include "Targets/Cpu/Passes.h"

#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

using namespace mlir;
using namespace tenon;

using Request = Phase::Request;

static constexpr Phase kPhases[] = {
    {"specialize", "One entry is left, with what it calls on the CPU, and shapes are refined",
     [](OpPassManager &pm, const Request &r) { addSpecializePasses(pm, r.options.specialize); }},
    {"rules", "The user's Transform scripts have run",
     [](OpPassManager &pm, const Request &r) { addRulesPasses(pm, r.options.rules); }},
    {"dispatch", "Named ops have gone to their handlers, and the other composites are decomposed",
     [](OpPassManager &pm, const Request &r) { addDispatchPasses(pm, r.options.dispatch); }},
    {"simplify", "One function holds only core ops, on tensors of known extents",
     [](OpPassManager &pm, const Request &r) {
       pm.addPass(createOutlineForeignPass());
       addSimplifyPasses(pm, r.options.optimize);
     }},
    {"fuse", "Array arithmetic is in kernels, tiny tensors are scalars, control flow is scf",
     [](OpPassManager &pm, const Request &r) { addFusePasses(pm, r.options.optimize); }},
    {"plan", "Each tensor has a buffer, and each buffer an offset in one arena",
     [](OpPassManager &pm, const Request &) { addPlanPasses(pm); }},
    {"emit", "Kernels and the entry are functions of loops, vectors and pointers",
     [](OpPassManager &pm, const Request &r) {
       if (r.options.probes)
         pm.addPass(createInsertProbesPass(*r.options.probes));
       pm.addPass(createLowerForeignPass());
       pm.addPass(createEmitKernelsPass(
           {r.options.cpu, r.options.triple, r.options.optimize, r.options.inexactConvolutions}));
       addHostPasses(pm);
     }},
    {"lower", "Only the LLVM dialect is left, with elementary functions inline",
     [](OpPassManager &pm, const Request &r) {
       addScalarLoweringPasses(pm, r.target);
       addLowerToLLVMPasses(pm);
     }},
};

ArrayRef<Phase> tenon::getPhases() { return kPhases; }

static LogicalResult dump(ModuleOp module, StringRef folder, size_t number, StringRef phase) {
  std::string path = llvm::formatv("{0}/{1}-{2}.mlir", folder, number, phase);
  llvm::Error error = llvm::errorCodeToError(llvm::sys::fs::create_directories(folder));
  auto print = [&](raw_ostream &out) {
    module.print(out);
    return llvm::Error::success();
  };
  if (!error)
    error = writeFiles(NewFile{path, print});
  if (!error)
    return success();
  return emitError(UnknownLoc::get(module.getContext()), "cannot dump to ")
         << folder << ": " << llvm::toString(std::move(error));
}

static FailureOr<CpuTarget> getTarget(ModuleOp module, const PipelineOptions &options) {
  llvm::Expected<CpuTarget> target = CpuTarget::get(options.cpu, options.triple);
  if (!target)
    return emitError(UnknownLoc::get(module.getContext()), llvm::toString(target.takeError()));
  return *target;
}

namespace {

/// Reports phases to `onProgress`, and remembers if it has ever asked to stop.
struct Progress {
  bool mayGoOn(StringRef phase) {
    isStopped = isStopped || (options.onProgress && !options.onProgress(phase));
    return !isStopped;
  }

  LogicalResult explainFailure(MLIRContext *context) const {
    if (isStopped)
      emitError(UnknownLoc::get(context), "the compilation was cancelled");
    return failure();
  }

  const PipelineOptions &options;
  bool isStopped = false;
};

struct ReportEachPass : PassInstrumentation {
  ReportEachPass(Progress &progress, StringRef phase) : progress(progress), phase(phase) {}

  void runBeforePass(Pass *pass, Operation *) override {
    if (!progress.mayGoOn(phase))
      signalPassFailure(pass);
  }

  Progress &progress;
  StringRef phase;
};

} // namespace

LogicalResult tenon::checkProgram(ModuleOp module, const PipelineOptions &options) {
  PassManager pm(module.getContext());
  // Claimed composites stay, and inlining takes their decompositions away.
  pm.enableVerifier(false);
  DispatchOptions dispatch = options.dispatch;
  dispatch.rehearse = true;
  addSpecializePasses(pm, options.specialize);
  RulesOptions rules = options.rules;
  rules.rehearse = true;
  addRulesPasses(pm, rules);
  // What rules match may depend on the shapes, and they may give any op to a handler.
  if (rules.files.empty()) {
    addDispatchPasses(pm, dispatch);
    pm.addPass(createInlinePass());
    pm.addNestedPass<func::FuncOp>(createFlattenPass());
    pm.addNestedPass<func::FuncOp>(createPrunePass());
    pm.addPass(createRefuseUnclaimedPass({/*onlyCertain=*/true}));
  }
  return success(succeeded(getTarget(module, options)) && succeeded(pm.run(module)));
}

FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
tenon::compileToLibrary(ModuleOp module, const PipelineOptions &options) {
  FailureOr<CpuTarget> target = getTarget(module, options);
  if (failed(target))
    return failure();
  LibraryBuilder builder(*target);
  if (failed(compileInto(builder, /*name=*/"", module, options)))
    return failure();
  auto library = builder.link();
  if (!library)
    return emitError(module.getLoc(), llvm::toString(library.takeError()));
  return std::move(*library);
}

LogicalResult tenon::compileInto(LibraryBuilder &builder, StringRef name, ModuleOp module,
                                 const PipelineOptions &options) {
  Progress progress{options};
  for (auto [number, phase] : llvm::enumerate(kPhases)) {
    PassManager pm(module.getContext());
    pm.addInstrumentation(std::make_unique<ReportEachPass>(progress, phase.name));
    // Verifying after each pass is too slow for users. The tests turn it on.
    pm.enableVerifier(llvm::sys::Process::GetEnv("TENON_VERIFY_EACH").has_value());
    phase.add(pm, {options, builder.getTarget()});
    if (failed(pm.run(module)))
      return progress.explainFailure(module.getContext());
    if (!options.dumpFolder.empty() &&
        failed(dump(module, options.dumpFolder, number + 1, phase.name)))
      return failure();
  }
  if (failed(builder.add(module, {options.optimize, options.dumpFolder, options.dispatch.source,
                                  [&] { return progress.mayGoOn("link"); }, name.str()})))
    return progress.explainFailure(module.getContext());
  return success();
}

void tenon::registerDialects(DialectRegistry &registry) {
  registry.insert<stablehlo::StablehloDialect, chlo::ChloDialect, sdy::SdyDialect, TenonDialect,
                  arith::ArithDialect, cf::ControlFlowDialect, quant::QuantDialect,
                  complex::ComplexDialect, func::FuncDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
  registerForeignDialects(registry);
  registerRuleDialects(registry);
  func::registerInlinerExtension(registry);
}

void tenon::registerPasses() {
  registerSpecializePasses();
  registerRulesPasses();
  registerDispatchPasses();
  registerForeignPasses();
  registerSimplifyPasses();
  registerPartitionPasses();
  registerPrecomputePasses();
  registerScalarPasses();
  registerMathPasses();
  registerFusePasses();
  registerPlanPasses();
  registerCpuPasses();
  registerHostPasses();
  registerProbesPasses();
  registerLinalgExport();
  registerLinkPasses();
  registerPhasePipelines();
}
