#include "Core/Ops/Foreign.h"
#include "Core/Rewrites/ExpandSwitches.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Foreign/Foreign.h"
#include "Targets/Cpu/Foreign/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/TensorToLinalg/TensorToLinalgPass.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Linalg/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Vector/Transforms/SubsetOpInterfaceImpl.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "mlir/Transforms/Passes.h"

namespace tenon {
#define GEN_PASS_DEF_LOWERFOREIGNPASS
#include "Targets/Cpu/Foreign/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

void tenon::registerForeignDialects(DialectRegistry &registry) {
  registry.insert<affine::AffineDialect, bufferization::BufferizationDialect, linalg::LinalgDialect,
                  memref::MemRefDialect, ub::UBDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerSubsetOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  // These models load linalg, which most programs would pay for in vain.
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    DialectRegistry models;
    tensor::registerBufferizableOpInterfaceExternalModels(models);
    context->appendDialectRegistry(models);
  });
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  tensor::registerSubsetOpInterfaceExternalModels(registry);
  vector::registerBufferizableOpInterfaceExternalModels(registry);
  vector::registerSubsetOpInterfaceExternalModels(registry);
}

/// Adds to `module` a function that runs the kernel's body on the tensors in its memref arguments.
static func::FuncOp wrapInFunction(KernelOp kernel, ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  Block *body = kernel.getBody();
  ValueRange results = body->back().getOperands();
  SmallVector<Type> types(body->getArgumentTypes());
  llvm::append_range(types, results.getTypes());
  for (Type &type : types)
    type = MemRefType::get(cast<ShapedType>(type).getShape(), getElementTypeOrSelf(type));
  auto function = func::FuncOp::create(b, kernel.getSymName(), b.getFunctionType(types, {}));
  b.setInsertionPointToStart(function.addEntryBlock());

  IRMapping values;
  for (auto [tensor, memref] : llvm::zip(body->getArguments(), function.getArguments()))
    values.map(tensor, bufferization::ToTensorOp::create(b, tensor.getType(), memref,
                                                         /*restrict=*/true, /*writable=*/false));
  for (Operation &op : body->without_terminator())
    b.clone(op, values);
  for (auto [tensor, memref] :
       llvm::zip_equal(results, function.getArguments().take_back(results.size())))
    bufferization::MaterializeInDestinationOp::create(b, Type(), values.lookup(tensor), memref,
                                                      /*restrict=*/true, /*writable=*/true);
  func::ReturnOp::create(b);
  return function;
}

/// Upstream would put these in globals, which kernels do not have.
static void expandConstantTensors(func::FuncOp function) {
  function.walk([](arith::ConstantOp op) {
    auto value = dyn_cast<DenseElementsAttr>(op.getValue());
    if (!value || !isa<TensorType>(op.getType()))
      return;
    IRRewriter rewriter(op);
    auto scalar = [&](Attribute element) -> Value {
      if (auto parts = dyn_cast<ArrayAttr>(element))
        return complex::ConstantOp::create(rewriter, op.getLoc(), value.getElementType(), parts);
      return arith::ConstantOp::create(rewriter, op.getLoc(), cast<TypedAttr>(element));
    };
    if (value.isSplat())
      rewriter.replaceOpWithNewOp<tensor::SplatOp>(op, scalar(value.getSplatValue<Attribute>()),
                                                   op.getType());
    else
      rewriter.replaceOpWithNewOp<tensor::FromElementsOp>(
          op, op.getType(), llvm::map_to_vector(value.getValues<Attribute>(), scalar));
  });
}

static void decomposeAggregates(func::FuncOp function) {
  function.walk([](linalg::AggregatedOpInterface op) {
    IRRewriter rewriter(op);
    if (FailureOr<SmallVector<Value>> parts = op.decomposeOperation(rewriter); succeeded(parts))
      rewriter.replaceOp(op, *parts);
  });
  // Bufferization reports those that are left.
  IRRewriter rewriter(function.getContext());
  function.walk([&](linalg::PackOp op) { (void)linalg::lowerPack(rewriter, op); });
  function.walk([&](linalg::UnPackOp op) { (void)linalg::lowerUnPack(rewriter, op); });
}

/// A tile at an edge is smaller than the others. Its temporaries get the room of a whole one.
static void boundTemporaries(func::FuncOp function) {
  function.walk([](bufferization::AllocTensorOp op) {
    RankedTensorType type = op.getType();
    if (type.hasStaticShape())
      return;
    IRRewriter rewriter(op);
    SmallVector<OpFoldResult> sizes =
        op.getCopy() ? tensor::getMixedSizes(rewriter, op.getLoc(), op.getCopy())
                     : getMixedValues(type.getShape(), op.getDynamicSizes(), rewriter);
    SmallVector<int64_t> bounds;
    for (OpFoldResult size : sizes) {
      FailureOr<int64_t> bound = ValueBoundsConstraintSet::computeConstantBound(
          presburger::BoundType::UB, size, /*stopCondition=*/nullptr, /*closedUB=*/true);
      if (failed(bound) || *bound < 0)
        return;
      bounds.push_back(*bound);
    }
    Value whole = bufferization::AllocTensorOp::create(rewriter, op.getLoc(), type.clone(bounds),
                                                       ValueRange());
    SmallVector<OpFoldResult> zeros(sizes.size(), rewriter.getIndexAttr(0)),
        ones(sizes.size(), rewriter.getIndexAttr(1));
    Value part =
        tensor::ExtractSliceOp::create(rewriter, op.getLoc(), type, whole, zeros, sizes, ones);
    if (op.getCopy())
      part = bufferization::MaterializeInDestinationOp::create(rewriter, op.getLoc(), op.getCopy(),
                                                               part)
                 .getResult();
    rewriter.replaceOp(op, part);
  });
}

/// Each allocation has one place in the workspace, so it must not outlive its trip of a loop. A
/// carry that is not updated in place is copied out, and then back over the old one.
static void keepCarriesInPlace(func::FuncOp function,
                               const bufferization::OneShotBufferizationOptions &options) {
  bufferization::OneShotAnalysisState state(function, options);
  // The real run reports what fails here.
  ScopedDiagnosticHandler quiet(function.getContext(), [](Diagnostic &) {});
  (void)bufferization::analyzeOp(function, state);

  SmallVector<std::pair<OpOperand *, Value>> moved;
  function.walk([&](Block *block) {
    if (!isa<scf::ForOp, scf::WhileOp>(block->getParentOp()))
      return;
    for (auto [next, carry] : llvm::zip(llvm::reverse(block->back().getOpOperands()),
                                        llvm::reverse(block->getArguments())))
      if (isa<TensorType>(carry.getType()) && next.get().getType() == carry.getType() &&
          !state.areEquivalentBufferizedValues(next.get(), carry))
        moved.push_back({&next, carry});
  });
  for (auto [next, carry] : moved) {
    ImplicitLocOpBuilder b(carry.getLoc(), next->getOwner());
    next->set(bufferization::AllocTensorOp::create(b, cast<RankedTensorType>(carry.getType()),
                                                   ValueRange(), next->get()));
  }
  for (auto [next, carry] : moved) {
    ImplicitLocOpBuilder b(carry.getLoc(), next->getOwner());
    next->set(bufferization::MaterializeInDestinationOp::create(b, next->get(), carry).getResult());
  }
}

static LogicalResult bufferize(func::FuncOp function) {
  bufferization::OneShotBufferizationOptions options;
  options.memCpyFn = [](OpBuilder &b, Location loc, Value from, Value to) {
    linalg::makeMemRefCopyOp(b, loc, from, to);
    return success();
  };
  expandConstantTensors(function);
  keepCarriesInPlace(function, options);
  bufferization::BufferizationState state;
  if (failed(bufferization::insertTensorCopies(function, options, state)))
    return failure();
  boundTemporaries(function);
  return bufferization::bufferizeOp(function, options, state);
}

static FailureOr<func::FuncOp> lower(KernelOp kernel, ModuleOp scratchModule) {
  PassManager onTensors(kernel.getContext()), onMemRefs(kernel.getContext()),
      onLoops(kernel.getContext());
  onTensors.addPass(createConvertElementwiseToLinalgPass());
  onTensors.addPass(createConvertTensorToLinalgPass());
  onTensors.addPass(createCanonicalizerPass());
  onTensors.addPass(bufferization::createEmptyTensorEliminationPass());
  onTensors.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  onMemRefs.addPass(createCanonicalizerPass());
  onMemRefs.addPass(createConvertLinalgToLoopsPass());
  onLoops.addPass(createLowerAffinePass());
  onLoops.addPass(createCanonicalizerPass());

  func::FuncOp function = wrapInFunction(kernel, scratchModule);
  decomposeAggregates(function);
  expandSwitches(function);
  // Canonicalizing can join the rows of a vector again, so vectors are lowered after it too.
  if (failed(unwrapMaskedTransfers(function)) || failed(onTensors.run(scratchModule)) ||
      failed(bufferize(function)) || failed(onMemRefs.run(scratchModule)) ||
      failed(lowerVectors(function)) || failed(onLoops.run(scratchModule)) ||
      failed(lowerVectors(function)) || failed(lowerForalls(function)) ||
      failed(lowerMemRefsToPointers(function, kernel->hasAttr(kConfinedAttrName))))
    return failure();
  function.setPrivate();
  for (unsigned number = 0; number < function.getNumArguments(); ++number)
    function.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(),
                        UnitAttr::get(kernel.getContext()));
  return function;
}

namespace {
struct LowerForeign : tenon::impl::LowerForeignPassBase<LowerForeign> {
  void runOnOperation() override {
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<KernelOp>())) {
      if (kernel.getKind() != KernelKind::Foreign)
        continue;
      // Loaded only now, because most programs would pay for them in vain.
      getContext()
          .loadDialect<bufferization::BufferizationDialect, complex::ComplexDialect,
                       linalg::LinalgDialect, scf::SCFDialect, vector::VectorDialect>();
      OwningOpRef<ModuleOp> scratchModule = ModuleOp::create(kernel.getLoc());
      FailureOr<func::FuncOp> function = lower(kernel, *scratchModule);
      if (failed(function))
        return signalPassFailure();
      (*function)->moveBefore(kernel);
      kernel.erase();
    }
  }
};
} // namespace
