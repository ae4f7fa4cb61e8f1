#include "Core/Ops/Foreign.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tenon;

bool tenon::isForeign(Operation *op) {
  static constexpr StringRef kOwn[] = {"stablehlo", "chlo", "sdy", "func", "tenon"};
  return !llvm::is_contained(kOwn, op->getName().getDialectNamespace());
}

/// Code on vectors is unrolled, so its length grows with theirs.
constexpr uint64_t kMaxLanes = 1 << 14;

static uint64_t countLanes(VectorType type) {
  uint64_t lanes = 1;
  for (uint64_t extent : type.getShape())
    lanes = llvm::SaturatingMultiply(lanes, extent);
  return lanes;
}

LogicalResult tenon::checkForeignOp(Operation *op, StringRef maker) {
  static constexpr StringRef kAllowed[] = {"arith",  "math",   "complex", "scf", "tensor",
                                           "linalg", "affine", "vector",  "ub"};
  // What padding a linalg op leaves.
  static constexpr StringRef kAlsoAllowed[] = {"bufferization.alloc_tensor",
                                               "bufferization.materialize_in_destination"};
  if (!isa<UnrealizedConversionCastOp>(op) &&
      !llvm::is_contained(kAllowed, op->getName().getDialectNamespace()) &&
      !llvm::is_contained(kAlsoAllowed, op->getName().getStringRef()))
    return emitError(op->getLoc()) << maker << " created '" << op->getName()
                                   << "'; expected StableHLO or ops of these dialects: "
                                   << llvm::join(ArrayRef(kAllowed), ", ");
  for (Type type : op->getResultTypes())
    if (auto vector = dyn_cast<VectorType>(type);
        vector && (vector.isScalable() || countLanes(vector) > kMaxLanes))
      return emitError(op->getLoc())
             << maker << " created a " << vector << "; expected a fixed size of at most "
             << kMaxLanes << " elements, so tile before you vectorize";
  return success();
}
