#include "Shipped.h"

using namespace mlir;

LogicalResult tenon::registerPortableHandlers(TargetRegistry &registry) {
  return success(succeeded(registerAnnotationHandlers(registry)) &&
                 succeeded(registerChloHandlers(registry)) &&
                 succeeded(registerCollectiveHandlers(registry)) &&
                 succeeded(registerFactorHandlers(registry, std::nullopt)) &&
                 succeeded(registerSparseHandlers(registry)));
}

LogicalResult tenon::registerCpuHandlers(TargetRegistry &registry,
                                         std::optional<InstructionSet> instructions) {
  return success(succeeded(registerCallbackHandlers(registry)) &&
                 (!instructions || succeeded(registerFactorHandlers(registry, instructions))) &&
                 succeeded(registerLapackHandlers(registry, instructions)));
}
