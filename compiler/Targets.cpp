#include "Targets.h"

#include "Targets/Cpu/Target.h"
#include "plugins/Shipped.h"

using namespace tenon;
using llvm::StringRef;

llvm::Expected<std::unique_ptr<Target>> tenon::resolveTarget(StringRef cpu, StringRef triple) {
  return createCpuTarget(cpu, triple);
}

std::unique_ptr<Target> tenon::createDefaultTarget() {
  return llvm::cantFail(resolveTarget("", ""));
}

std::vector<std::shared_ptr<const TargetRegistry>> tenon::getShippedHandlers(const Target &target) {
  auto portable = std::make_shared<TargetRegistry>();
  if (failed(registerPortableHandlers(*portable)))
    llvm::reportFatalInternalError("two portable handlers have one key");
  return {target.getRegistry(), std::move(portable)};
}
