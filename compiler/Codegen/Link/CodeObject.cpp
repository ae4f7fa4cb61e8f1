#include "Codegen/Link/CodeObject.h"

#include "Base/Support/Files.h"
#include "Base/Support/Spares.h"
#include "Codegen/Link/OddVectors.h"
#include "Codegen/Link/ShuffleChains.h"
#include "Codegen/Link/StackVectors.h"
#include "Codegen/Link/X86Rewrites.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace tenon;

/// Kernels arrive vectorised and unrolled, so LLVM's default pipeline would cost as much as its
/// backend and find little. They do rely on LICM for their invariant loads and arithmetic.
static constexpr StringLiteral kPipeline =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),simplifycfg)";

static CodeGenOptLevel getLevel(bool optimize) {
  return optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::Less;
}

std::unique_ptr<TargetMachine> tenon::createTargetMachine(const Processor &target, bool optimize) {
  [[maybe_unused]] static bool isInitialized = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    return true;
  }();
  Triple triple(target.triple);
  std::string unused;
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  // The model's name only tunes: it would bring in instructions that the library cannot check for.
  StringRef baseline = target.isAArch64() ? "generic" : "x86-64";
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, unused)
          ->createTargetMachine(triple, baseline, target.features, options, Reloc::PIC_,
                                CodeModel::Small, getLevel(optimize)));
}

/// A machine serves one thread at a time. Filling its tables takes longer than a tiny kernel does.
static Spares<TargetMachine, 4> idleMachines;

static std::unique_ptr<TargetMachine> takeMachine(const Processor &target, bool optimize) {
  std::unique_ptr<TargetMachine> machine = idleMachines.take();
  if (machine && machine->getTargetTriple() == Triple(target.triple) &&
      machine->getTargetFeatureString() == target.features &&
      machine->getOptLevel() == getLevel(optimize))
    return machine;
  return createTargetMachine(target, optimize);
}

static void setFunctionAttributes(Module &module, const Processor &target) {
  // With a narrower preferred or legal width, LLVM splits 512-bit vectors and spills their tiles.
  std::string vectorBits = std::to_string(target.vectorBytes * 8);
  for (Function &function : module) {
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("tune-cpu", target.cpu);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
    function.addFnAttr("probe-stack", "inline-asm");
    function.setUWTableKind(UWTableKind::Async);
  }
}

/// AArch64 has no large code model for a library, but an address in the GOT may be any distance
/// away.
static void reachFarDataThroughGot(Module &module) {
  for (GlobalVariable &global : module.globals())
    if (global.getCodeModel() == CodeModel::Large) {
      global.setVisibility(GlobalValue::DefaultVisibility);
      global.setDSOLocal(false);
    }
}

static void optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraphs;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);
  auto run = [&](StringRef pipeline) {
    ModulePassManager passes;
    cantFail(builder.parsePassPipeline(passes, pipeline));
    passes.run(module, modules);
  };
  run("always-inline");
  for (Function &function : module)
    if (!function.isDeclaration())
      promoteStackVectors(function);
  modules.invalidate(module, PreservedAnalyses::none());
  run(kPipeline);
}

namespace {
/// LLVM's backend, without the passes that cost time and gain nothing on Tenon's code.
class ShortBackend : public legacy::PassManagerBase {
public:
  explicit ShortBackend(const Triple &triple) : isX86(triple.isX86()) {}

  void add(Pass *pass) override {
    // Processors that reorder instructions do not need the first, which takes the longest.
    static constexpr StringLiteral kOmitted[] = {"post-RA-sched",
                                                 "mergeicmps",
                                                 "expand-memcmp",
                                                 "replace-with-veclib",
                                                 "partially-inline-libcalls",
                                                 "x86-domain-reassignment",
                                                 "x86-lvi-load",
                                                 "shrink-wrap",
                                                 "livedebugvalues"};
    // An address on x86 has a scaled index and an offset, so reducing strength gains nothing.
    static constexpr StringLiteral kOmittedOnX86[] = {"canon-freeze", "loop-reduce"};
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (is_contained(kOmitted, name) || (isX86 && is_contained(kOmittedOnX86, name)))
      delete pass;
    else
      passes.add(pass);
  }
  void run(Module &module) { passes.run(module); }

private:
  bool isX86;
  legacy::PassManager passes;
};
} // namespace

static SmallString<0> generate(Module &module, TargetMachine &machine, CodeGenFileType type) {
  SmallString<0> contents;
  raw_svector_ostream stream(contents);
  ShortBackend passes(machine.getTargetTriple());
  machine.addPassesToEmitFile(passes, stream, nullptr, type);
  passes.run(module);
  return contents;
}

static Error dump(const Module &module, TargetMachine &machine, StringRef folder) {
  std::string stem = (folder + "/" + module.getName()).str();
  if (Error error = writeFile(stem + ".ll", to_string(module)))
    return error;
  return writeFile(stem + ".s",
                   generate(*CloneModule(module), machine, CodeGenFileType::AssemblyFile));
}

Expected<MemoryFile> tenon::compileToObject(Module &module, const Processor &target,
                                            const LinkOptions &options) {
  std::unique_ptr<TargetMachine> machine = takeMachine(target, options.optimize);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  module.setPICLevel(PICLevel::BigPIC);
  setFunctionAttributes(module, target);
  if (target.isAArch64())
    reachFarDataThroughGot(module);
  if (options.optimize)
    optimize(module, *machine);
  if (!target.isAArch64())
    expandExtremes(module);
  shuffleWholeBytes(module);
  padOddVectorsBetweenBlocks(module, target.vectorBytes);
  if (!target.isAArch64())
    fenceShuffleChains(module, target.vectorBytes * 8);
  if (target.vectorBytes == 64) {
    lookUpLeadingZeros(module);
    hideOddLoads(module);
  }
  if (!options.dumpFolder.empty())
    if (Error error = dump(module, *machine, options.dumpFolder))
      return error;
  SmallString<0> object = generate(module, *machine, CodeGenFileType::ObjectFile);
  idleMachines.put(std::move(machine));
  return MemoryFile::create(object);
}
