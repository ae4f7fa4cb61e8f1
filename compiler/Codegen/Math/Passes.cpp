#include "Codegen/Math/Passes.h"

using namespace mlir;

static bool convertsHalves(const tenon::CpuTarget &target) {
  return llvm::is_contained(llvm::split(target.features, ','), "+f16c") || target.isAArch64();
}

void tenon::addScalarLoweringPasses(OpPassManager &passes, const CpuTarget &target) {
  passes.addPass(createExpandComplexPass());
  passes.addPass(createExpandMathPass({.fma = target.hasFma}));
  passes.addPass(createEmulateNarrowFloatsPass({.nativeHalf = convertsHalves(target)}));
}
