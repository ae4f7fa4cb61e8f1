#include "Phases/Plan/Passes.h"

using namespace mlir;

void tenon::addPlanPasses(OpPassManager &passes) {
  passes.addPass(createDescribeEntryPass());
  passes.addNestedPass<func::FuncOp>(createReadersFirstPass());
  passes.addNestedPass<func::FuncOp>(createBufferizePass());
  passes.addPass(createPlaceBuffersPass());
}
