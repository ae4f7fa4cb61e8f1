#include "Shipped.h"

using namespace mlir;

LogicalResult tenon::registerPortableHandlers(TargetRegistry &registry) {
  return success(succeeded(registerAnnotationHandlers(registry)) &&
                 succeeded(registerChloHandlers(registry)) &&
                 succeeded(registerCollectiveHandlers(registry)) &&
                 succeeded(registerFactorHandlers(registry)) &&
                 succeeded(registerSparseHandlers(registry)));
}

LogicalResult tenon::registerCpuHandlers(TargetRegistry &registry) {
  return success(succeeded(registerCallbackHandlers(registry)) &&
                 succeeded(registerLapackHandlers(registry)));
}
