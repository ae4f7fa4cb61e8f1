#include "Targets.h"

#include "Targets/Cpu/Target.h"

using namespace tenon;
using llvm::StringRef;

llvm::Expected<std::unique_ptr<Target>> tenon::resolveTarget(StringRef cpu, StringRef triple) {
  return createCpuTarget(cpu, triple);
}

std::unique_ptr<Target> tenon::createDefaultTarget() {
  return llvm::cantFail(resolveTarget("", ""));
}
