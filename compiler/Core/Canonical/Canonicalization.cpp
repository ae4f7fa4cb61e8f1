#include "Core/Canonical/Canonicalization.h"

#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Queries.h"
#include "Dialect/StableHLO/Canonicalization.h"
#include "Dialect/Tenon/Attributes.h"
#include "Dialect/Tenon/Tenon.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

void populateCanonicalPatterns(RewritePatternSet &patterns) {
  populateConstantPatterns(patterns);
  populateAlgebraPatterns(patterns);
  populateShapePatterns(patterns);
  populateConcatenatePatterns(patterns);
  populateIndexingPatterns(patterns);
  populateRepeatPatterns(patterns);
}

static bool isCoreType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !isEmptyTensor(tensor) &&
         isa<IntegerType, FloatType, ComplexType>(tensor.getElementType()) &&
         (tensor.hasStaticShape() ? !tensor.getEncoding() : hasKnownExtents(tensor));
}

/// Whether the op broadcasts or promotes an operand by itself, which the core spells out.
static bool hasImplicitOperand(Operation *op) {
  if (isElementOp(op))
    return llvm::any_of(op->getOperands(), [&](Value operand) {
      return getRank(operand) != getRank(op->getResult(0));
    });
  if (!isa<ReduceOp, ScatterOp>(op))
    return false;
  auto elements = [](ValueRange values) { return llvm::map_to_vector(values, getElementType); };
  size_t count = op->getNumResults();
  return elements(op->getOperands().take_front(count)) != elements(op->getResults()) ||
         elements(op->getOperands().take_back(count)) != elements(op->getResults());
}

/// A rewrite would lose a sharding, or the mark of a rule.
static bool isAnnotated(Operation *op) {
  return llvm::any_of(op->getDiscardableAttrs(), [](NamedAttribute named) {
    return named.getName() != kDropsWindowsAttrName;
  });
}

static bool hasCoreTypes(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), isCoreType) &&
         llvm::all_of(op->getResultTypes(), isCoreType);
}

/// Patterns look through the op that defines an operand, and through any chain of the ops that
/// repeat, regroup or permute elements.
static bool hasCoreSources(Value value) {
  constexpr auto isShapeOp =
      llvm::IsaAndPresentPred<BroadcastInDimOp, stablehlo::ReshapeOp, TransposeOp>;
  Operation *source = value.getDefiningOp();
  if (!source || !isa_and_present<StablehloDialect>(source->getDialect()))
    return true;
  do {
    if (!hasCoreTypes(source) || isAnnotated(source))
      return false;
    source = isShapeOp(source) ? source->getOperand(0).getDefiningOp() : nullptr;
  } while (isShapeOp(source));
  return true;
}

static bool hasCoreForm(Operation *op) {
  // Fusion has chosen a kernel's loops for the very ops that it holds.
  return isa_and_present<StablehloDialect>(op->getDialect()) && op->getNumResults() != 0 &&
         !op->getParentOfType<KernelOp>() && hasCoreTypes(op) && !isAnnotated(op) &&
         !hasImplicitOperand(op) && llvm::all_of(op->getRegions(), isScalarRegion) &&
         llvm::all_of(op->getOperands(), hasCoreSources);
}

namespace {

/// A pattern that is tried only on ops in the core's form.
struct Guarded : RewritePattern {
  template <typename Root>
  Guarded(Root root, std::unique_ptr<RewritePattern> inner)
      : RewritePattern(root, inner->getBenefit(), inner->getContext()), inner(std::move(inner)) {
    addDebugLabels("stablehlo");
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!hasCoreForm(op))
      return rewriter.notifyMatchFailure(op, "it is not in the core's form");
    return inner->matchAndRewrite(op, rewriter);
  }

  static std::unique_ptr<Guarded> wrap(std::unique_ptr<RewritePattern> inner) {
    if (std::optional<OperationName> root = inner->getRootKind())
      return std::make_unique<Guarded>(root->getStringRef(), std::move(inner));
    return std::make_unique<Guarded>(MatchAnyOpTypeTag(), std::move(inner));
  }

  std::unique_ptr<RewritePattern> inner;
};

struct GuardedPatterns : CanonicalizationInterface {
  using CanonicalizationInterface::CanonicalizationInterface;

  void populate(RewritePatternSet &patterns) const override {
    if (isSuspended)
      return;
    RewritePatternSet canonical(patterns.getContext());
    populateCanonicalPatterns(canonical);
    for (std::unique_ptr<RewritePattern> &pattern : canonical.getNativePatterns())
      patterns.add(Guarded::wrap(std::move(pattern)));
  }
};

} // namespace

void registerCanonicalization(DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *, StablehloDialect *dialect) { dialect->addInterfaces<GuardedPatterns>(); });
}

llvm::SaveAndRestore<bool> suspendCanonicalization(MLIRContext &context) {
  auto *dialect = context.getOrLoadDialect<StablehloDialect>();
  return {dialect->getRegisteredInterface<CanonicalizationInterface>()->isSuspended, true};
}

} // namespace tenon
