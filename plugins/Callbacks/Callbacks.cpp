// JAX's host callbacks in a program that came without their Python callables. Equinox raises its
// errors from a pure callback in a branch, so such a program can run until it takes that branch.
#include "Shipped.h"
#include "tenon/NativeKernel.h"

using namespace mlir;
using namespace tenon;

extern "C" const unsigned char tenon_callback_archive[];
extern "C" const size_t tenon_callback_archive_size;

static LogicalResult failWhenReached(stablehlo::CustomCallOp call, PatternRewriter &rewriter) {
  if (call.getHasSideEffect() || !isa<stablehlo::CaseOp, stablehlo::IfOp>(call->getParentOp()))
    return rewriter.notifyMatchFailure(
        call, "its Python callable is not part of the program; use tenon.jit, or give "
              "tenon.compile JAX's Lowered");
  StringRef code(reinterpret_cast<const char *>(tenon_callback_archive),
                 tenon_callback_archive_size);
  return replaceWithNativeCall(call, {NativeKernel::Object{code, "tenon_absent_callback"}},
                               rewriter);
}

LogicalResult tenon::registerCallbackHandlers(TargetRegistry &registry) {
  return registry.addLowering("xla_ffi_python_cpu_callback", failWhenReached);
}
