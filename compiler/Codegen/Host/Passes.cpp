#include "Codegen/Host/Passes.h"

#include "Targets/Cpu/Passes.h"

using namespace mlir;

void tenon::addHostPasses(OpPassManager &passes) {
  passes.addPass(createInlineKernelsPass());
  passes.addPass(createSplitFunctionsPass());
  passes.addPass(createLowerBuffersPass());
  passes.addPass(createLowerParallelPass());
}

void tenon::addLowerToLLVMPasses(OpPassManager &passes) { passes.addPass(createLowerToLLVMPass()); }
