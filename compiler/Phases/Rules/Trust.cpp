// The lists of ops. docs/extend/rules.md repeats those of the script.
#include "Phases/Rules/Trust.h"

#include "Core/Ops/Foreign.h"

#include "mlir/Dialect/IRDL/IR/IRDL.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tenon;

/// Names after "transform.". One that ends in a dot stands for all that start with it.
static constexpr StringRef kSteps[] = {
    // Control.
    "alternatives", "foreach", "foreach_match", "include", "named_sequence", "sequence", "yield",
    // Finding ops.
    "cast", "collect_matching", "get_consumers_of_result", "get_defining_op", "get_operand",
    "get_parent_op", "get_producer_of_operand", "get_result", "get_type", "irdl.collect_matching",
    "match.operation_empty", "match.operation_name", "match.param.cmpi", "merge_handles",
    "num_associations", "param.constant", "replicate", "select", "split_handle", "structured.match",
    // Reporting, and Tenon's own.
    "annotate", "debug.emit_param_as_remark", "debug.emit_remark_at", "print", "verify", "tenon.",
    // Scheduling.
    "loop.hoist_loop_invariant_subsets", "loop.peel", "loop.unroll",
    "structured.convert_conv2d_to_img2col", "structured.decompose", "structured.fuse",
    "structured.fuse_into_containing_op", "structured.generalize", "structured.interchange",
    "structured.pack", "structured.pad", "structured.tile_reduction_using_for",
    "structured.tile_reduction_using_forall", "structured.tile_using_for",
    "structured.tile_using_forall", "structured.vectorize",
    "structured.vectorize_children_and_apply_patterns",
    // Cleaning up.
    "apply_cse", "apply_dce", "apply_licm", "apply_patterns", "apply_registered_pass",
    "apply_patterns.canonicalization", "apply_patterns.linalg.erase_unnecessary_inputs",

    "apply_patterns.linalg.tiling_canonicalization", "apply_patterns.scf.for_loop_canonicalization",
    "apply_patterns.tensor.fold_tensor_empty",
    "apply_patterns.tensor.merge_consecutive_insert_extract_slice",
    "apply_patterns.vector.cast_away_vector_leading_one_dim",
    "apply_patterns.vector.lower_contraction", "apply_patterns.vector.lower_masked_transfers",
    "apply_patterns.vector.lower_outerproduct", "apply_patterns.vector.reduction_to_contract",
    "apply_patterns.vector.transfer_permutation_patterns"};

/// What those make, and `to_linalg`. Absent are the ops that take addresses or shapes on faith.
static constexpr StringRef kPayload[] = {"arith.",
                                         "complex.",
                                         "linalg.",
                                         "math.",
                                         "affine.apply",
                                         "affine.delinearize_index",
                                         "affine.linearize_index",
                                         "affine.max",
                                         "affine.min",
                                         "bufferization.alloc_tensor",
                                         "bufferization.materialize_in_destination",
                                         "builtin.unrealized_conversion_cast",
                                         "scf.condition",
                                         "scf.for",
                                         "scf.forall",
                                         "scf.forall.in_parallel",
                                         "scf.if",
                                         "scf.while",
                                         "scf.yield",
                                         "tensor.bitcast",
                                         "tensor.cast",
                                         "tensor.collapse_shape",
                                         "tensor.concat",
                                         "tensor.dim",
                                         "tensor.empty",
                                         "tensor.expand_shape",
                                         "tensor.extract",
                                         "tensor.extract_slice",
                                         "tensor.from_elements",
                                         "tensor.generate",
                                         "tensor.insert",
                                         "tensor.insert_slice",
                                         "tensor.pad",
                                         "tensor.parallel_insert_slice",
                                         "tensor.splat",
                                         "tensor.yield",
                                         "ub.poison",
                                         "vector.broadcast",
                                         "vector.constant_mask",
                                         "vector.contract",
                                         "vector.create_mask",
                                         "vector.extract",
                                         "vector.extract_strided_slice",
                                         "vector.fma",
                                         "vector.from_elements",
                                         "vector.insert",
                                         "vector.insert_strided_slice",
                                         "vector.mask",
                                         "vector.multi_reduction",
                                         "vector.outerproduct",
                                         "vector.reduction",
                                         "vector.shape_cast",
                                         "vector.shuffle",
                                         "vector.step",
                                         "vector.to_elements",
                                         "vector.transfer_read",
                                         "vector.transfer_write",
                                         "vector.transpose",
                                         "vector.yield"};

/// The interpreter recurses into each.
constexpr int64_t kMaxBlocks = 4096;
/// Far from overflowing a size in bytes.
constexpr uint64_t kMaxElements = uint64_t(1) << 48;

static bool isListed(StringRef name, ArrayRef<StringRef> list) {
  return llvm::any_of(list, [&](StringRef entry) {
    return entry.ends_with(".") ? name.starts_with(entry) : name == entry;
  });
}

LogicalResult tenon::refuseUntrusted(Location location, const Twine &what) {
  return emitError(location) << what << ", which Tenon cannot check; if you trust this file as you "
                             << "would native code, pass --trust-rules or trust_rules=True";
}

/// Upstream's matcher calls a null function if it cannot make sense of a constraint.
static bool confusesUpstream(Operation *op) {
  if (auto base = dyn_cast<irdl::BaseOp>(op)) {
    StringRef name = base.getBaseName().value_or("");
    return !(name.consume_front("!")
                 ? AbstractType::lookup(name, op->getContext()).has_value()
                 : name.consume_front("#") && AbstractAttribute::lookup(name, op->getContext()));
  }
  return !isa<irdl::DialectOp, irdl::OperationOp, irdl::IsOp, irdl::AnyOp, irdl::AnyOfOp,
              irdl::AllOfOp, irdl::OperandsOp, irdl::ResultsOp, irdl::AttributesOp>(op);
}

static LogicalResult checkUpstreamsMatcher(Operation *matcher) {
  auto check = [&](Operation *op) -> WalkResult {
    if (op == matcher || !confusesUpstream(op))
      return success();
    return refuseUntrusted(op->getLoc(),
                           "upstream's matcher has this '" + op->getName().getStringRef() + "'");
  };
  return failure(matcher->walk(check).wasInterrupted());
}

LogicalResult tenon::checkUntrustedScript(Operation *script) {
  int64_t blocks = 0;
  auto check = [&](Operation *op) -> WalkResult {
    StringRef name = op->getName().getStringRef();
    if (!name.consume_front("transform."))
      return success();
    if (!isListed(name, kSteps))
      return refuseUntrusted(op->getLoc(), "the rules use 'transform." + name + "'");
    if ((blocks += op->getNumRegions()) > kMaxBlocks)
      return refuseUntrusted(op->getLoc(), "the rules have over " + Twine(kMaxBlocks) + " blocks");
    return name == "irdl.collect_matching" ? checkUpstreamsMatcher(op) : success();
  };
  return failure(script->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static bool isHuge(Type type) {
  uint64_t elements = 1;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t extent : tensor.getShape())
      elements = llvm::SaturatingMultiply<uint64_t>(elements, std::max<int64_t>(extent, 1));
  return elements > kMaxElements;
}

/// Upstream's canonicalizer can crash when one of the sizes of such a slice turns out constant.
static bool dropsDimensionsOfVaryingSlice(Operation *op) {
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if (!slice || slice.getSizes().empty())
    return false;
  Value part = isa<tensor::ExtractSliceOp>(op) ? op->getResult(0) : op->getOperand(0);
  return cast<ShapedType>(part.getType()).getShape().size() != slice.getStaticSizes().size();
}

LogicalResult tenon::checkUntrustedPayload(Operation *op, Location step) {
  auto check = [&](Operation *inner) -> WalkResult {
    StringRef name = inner->getName().getStringRef();
    if (!isForeign(inner))
      return success();
    if (failed(checkForeignOp(inner, "a rule")))
      return failure();
    if (!isListed(name, kPayload))
      return refuseUntrusted(step, "this step made a '" + name + "'");
    if (dropsDimensionsOfVaryingSlice(inner))
      return refuseUntrusted(step, "this step dropped a dimension of a tile whose size varies");
    if (llvm::any_of(inner->getResultTypes(), isHuge))
      return emitError(step, "this step made a tensor that is too large for any memory");
    return success();
  };
  return failure(op->walk(check).wasInterrupted() || failed(verify(op)));
}
