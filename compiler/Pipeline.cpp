// Every pass on the way from StableHLO to a library, in order.
#include "Pipeline.h"

#include "Codegen/Host/Passes.h"
#include "Codegen/Link/Link.h"
#include "Codegen/Probes/Passes.h"
#include "Core/Linalg/Passes.h"
#include "Phases/Dispatch/Passes.h"
#include "Phases/Fuse/Passes.h"
#include "Phases/Partition/Passes.h"
#include "Phases/Plan/Passes.h"
#include "Phases/Precompute/Passes.h"
#include "Phases/Simplify/Loops/Passes.h"
#include "Phases/Simplify/Passes.h"
#include "Phases/Specialize/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tenon;

void tenon::addSpecializePasses(OpPassManager &pm, const SpecializeOptions &options) {
  if (options.checkDialects)
    pm.addPass(createCheckDialectsPass());
  pm.addPass(createFollowJaxPass());
  pm.addPass(createSelectEntryPass(
      {options.function, options.platformIndex ? int64_t(*options.platformIndex) : -1}));
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createBindPass(options.function, options.bind));
  pm.addPass(createRefineShapesPass({options.extents}));
  pm.addPass(createSymbolDCEPass());
}

void tenon::addRulesPasses(OpPassManager &pm, const RulesOptions &options) {
  if (!options.files.empty() || !options.paths.empty())
    pm.addPass(createApplyRulesPass(options));
}

/// After: no composite remains. Custom calls that nobody took stay until simplification shows which
/// are live.
static void addDispatchPasses(OpPassManager &pm, const Target &target,
                              const DispatchOptions &options) {
  pm.addPass(createOfferNamedOpsPass(getShippedHandlers(target), options));
  pm.addPass(createSymbolDCEPass());
}

static void addOptimizations(OpPassManager &pm, const Target &target) {
  pm.addPass(createUnrollLoopsPass());
  pm.addPass(createMergeDuplicatesPass());
  pm.addPass(createPeepholePass(target.getTuning()));
  // Folding decides branches and shows more carries to be invariant.
  pm.addPass(createPrunePass());
  pm.addPass(createSparseSumsPass());
  pm.addPass(createNarrowToSlicesPass());

  // These wrap ops in transposes and reshapes, and count on the peepholes to cancel them.
  target.addRewritePasses(pm);
  pm.addPass(createDropUnitDimsPass());
  pm.addPass(createMergeDuplicatesPass());
  pm.addPass(createPeepholePass(target.getTuning()));

  pm.addPass(createHoistInvariantsPass());
  pm.addPass(createMergeDuplicatesPass());

  // Blocks of lanes need to see the selects that guarding removes.
  pm.addPass(createSplitCarriesPass(target.getTuning()));
  pm.addPass(createSplitScansPass(target.getTuning()));
  pm.addPass(createBlockLanesPass(target.getTuning()));
  pm.addPass(createGuardUpdatesPass(target.getTuning()));
  pm.addPass(createShortenStepsPass(target.getTuning()));
}

static void addFinish(OpPassManager &pm) {
  pm.addPass(createPrunePass());
  pm.addPass(createPlaceConstantsPass());
  pm.addPass(createCheckCorePass());
}

/// After: the module is one function on ranked tensors with known extents, written in the core
/// that CheckCore.cpp lists. `optimize` adds rewrites that keep every value.
static void addSimplifyPasses(OpPassManager &pm, const Target &target, bool optimize) {
  const Tuning &tuning = target.getTuning();
  pm.addPass(createInlinePass());
  pm.addNestedPass<func::FuncOp>(createFlattenPass());
  // Only live code may be refused.
  pm.addNestedPass<func::FuncOp>(createPrunePass());
  pm.addNestedPass<func::FuncOp>(createRefuseUnclaimedPass());
  // Its count is an effect, which one device then has for all that hold the same values.
  pm.addNestedPass<func::FuncOp>(createExpandRngPass());
  pm.addPass(createLowerDevicesPass(tuning));
  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(createLowerQuantizedPass());
  function.addPass(createBindExtentsPass());
  function.addPass(createMeetAccuracyPass());
  function.addPass(createExpandPass(tuning));
  function.addPass(createRegionsToLoopsPass());
  function.addPass(createExpandRandomPass());
  function.addPass(createExpandFftPass(tuning));
  function.addPass(createRemoveEmptyTensorsPass());
  function.addPass(createWidenSumsPass(tuning, {.sparseScatters = !optimize}));
  function.addPass(createRecognizeScansPass());
  addFinish(function);
  pm.addPass(createObeyMarksPass());
  // The optimisations see only the core, and accept the same programs as -O0.
  if (optimize) {
    OpPassManager &core = pm.nest<func::FuncOp>();
    addOptimizations(core, target);
    addFinish(core);
    pm.addPass(createPrecomputePass(compileForHost, target.getWeightLayout()));
    pm.addNestedPass<func::FuncOp>(createPackInvariantsPass(tuning, target.getWeightLayout()));
    pm.addNestedPass<func::FuncOp>(createPrunePass());
  }
}

static void addFusePasses(OpPassManager &pm, const Tuning &tuning, bool optimize, KernelLog *log) {
  OpPassManager &function = pm.nest<func::FuncOp>();
  // Upstream's passes, run between the phases, take the constants out of reducers.
  function.addPass(createPlaceConstantsPass());
  function.addPass(createControlFlowToScfPass());
  if (optimize) {
    function.addPass(createScalarizePass(tuning));
    function.addPass(createSplitWindowsPass(tuning));
    function.addPass(createTransposeTermsPass(tuning));
    function.addPass(createSplitReductionsPass(tuning));
    function.addPass(createMergeDuplicatesPass());
  }
  pm.addPass(createFormKernelsPass(tuning, {.fuse = optimize}, log));
}

void tenon::addPlanPasses(OpPassManager &pm) {
  pm.addPass(createDescribeEntryPass());
  pm.addNestedPass<func::FuncOp>(createReadersFirstPass());
  pm.addNestedPass<func::FuncOp>(createBufferizePass());
  pm.addPass(createPlaceBuffersPass());
}

void tenon::addHostPasses(OpPassManager &pm, const Target &target) {
  pm.addPass(createInlineKernelsPass());
  pm.addPass(createShareOutTripsPass());
  pm.addPass(createSplitFunctionsPass());
  pm.addPass(createLowerBuffersPass());
  target.addTaskPasses(pm);
}

using Request = PipelineRequest;

static constexpr Phase kPhases[] = {
    {"specialize", "One entry is left, with what it calls on the target, and shapes are refined",
     [](OpPassManager &pm, const Request &r) { addSpecializePasses(pm, r.specialize); }},
    {"rules", "The user's Transform scripts have run",
     [](OpPassManager &pm, const Request &r) { addRulesPasses(pm, r.rules); }},
    {"dispatch", "Named ops have gone to their handlers, and the other composites are decomposed",
     [](OpPassManager &pm, const Request &r) { addDispatchPasses(pm, *r.target, r.dispatch); }},
    {"simplify", "One function holds only core ops, on tensors of known sizes",
     [](OpPassManager &pm, const Request &r) {
       pm.addPass(createOutlineForeignPass());
       addSimplifyPasses(pm, *r.target, r.options.optimize);
     }},
    {"fuse", "Array arithmetic is in kernels, tiny tensors are scalars, control flow is scf",
     [](OpPassManager &pm, const Request &r) {
       addFusePasses(pm, r.target->getTuning(), r.options.optimize, r.log);
     }},
    {"plan", "Each tensor has a buffer, and each buffer an offset in one arena",
     [](OpPassManager &pm, const Request &) { addPlanPasses(pm); }},
    {"emit", "Kernels and the entry are functions of loops, vectors and pointers",
     [](OpPassManager &pm, const Request &r) {
       if (r.log)
         pm.addPass(createDescribeKernelsPass(*r.log));
       if (r.probes)
         pm.addPass(createInsertProbesPass(*r.probes));
       r.target->addEmitPasses(pm, {r.options.optimize, r.options.inexactConvolutions, r.log});
       addHostPasses(pm, *r.target);
     }},
    {"lower", "Only the LLVM dialect is left, with elementary functions inline",
     [](OpPassManager &pm, const Request &r) {
       r.target->addLowerPasses(pm);
       pm.addPass(createLowerToLLVMPass());
     }},
};

ArrayRef<Phase> tenon::getPhases() { return kPhases; }

void tenon::addCheckPasses(OpPassManager &pm, const PipelineRequest &request) {
  DispatchOptions dispatch = request.dispatch;
  dispatch.rehearse = true;
  addSpecializePasses(pm, request.specialize);
  RulesOptions rules = request.rules;
  rules.rehearse = true;
  addRulesPasses(pm, rules);
  // What rules match may depend on the shapes, and they may give any op to a handler.
  if (rules.files.empty()) {
    addDispatchPasses(pm, *request.target, dispatch);
    pm.addPass(createInlinePass());
    pm.addNestedPass<func::FuncOp>(createFlattenPass());
    pm.addNestedPass<func::FuncOp>(createPrunePass());
    pm.addPass(createRefuseUnclaimedPass({/*onlyCertain=*/true}));
  }
}

void tenon::addLinalgExportPasses(OpPassManager &pm) {
  // No kernel of linear algebra is built for this processor, so factorizations stay ops.
  std::unique_ptr<Target> target = llvm::cantFail(resolveTarget("x86-64", "x86_64-linux-gnu"));
  addSpecializePasses(pm);
  addDispatchPasses(pm, *target, {});
  // The optimisations choose layouts for Tenon's emitter; the reader has its own.
  addSimplifyPasses(pm, *target, /*optimize=*/false);
  pm.addNestedPass<func::FuncOp>(createControlFlowToScfPass());
  pm.addPass(createCoreToLinalgPass());
  pm.addPass(createCSEPass());
}

FailureOr<std::unique_ptr<llvm::MemoryBuffer>> tenon::compileForHost(ModuleOp module) {
  PipelineRequest request{{.target = createDefaultTarget()}};
  PassManager pm(module.getContext());
  pm.enableVerifier(false);
  ArrayRef<Phase> phases = getPhases();
  for (const Phase &phase : phases.drop_until([](const Phase &p) { return p.name == "fuse"; }))
    phase.add(pm, request);
  if (failed(pm.run(module)))
    return failure();
  return linkLibrary(module, request.target->getHost(), request.target->getLinkObjects());
}
