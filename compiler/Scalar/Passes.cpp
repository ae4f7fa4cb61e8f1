#include "Scalar/Passes.h"

using namespace mlir;

static bool convertsHalves(const tenon::CpuTarget &target) {
  return llvm::is_contained(llvm::split(target.features, ','), "+f16c") ||
         StringRef(target.triple).starts_with("aarch64");
}

void tenon::addScalarLoweringPasses(OpPassManager &passes, const CpuTarget &target) {
  passes.addPass(createExpandComplexPass());
  passes.addPass(createExpandMathPass({.fma = target.hasFma}));
  passes.addPass(createEmulateNarrowFloatsPass({.nativeHalf = convertsHalves(target)}));
}
