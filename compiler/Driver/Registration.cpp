#include "Driver/Registration.h"

#include "Codegen/Host/Passes.h"
#include "Codegen/Link/Passes.h"
#include "Codegen/Math/Passes.h"
#include "Codegen/Probes/Passes.h"
#include "Core/Canonical/Canonicalization.h"
#include "Core/Linalg/Passes.h"
#include "Core/Scalar/Passes.h"
#include "Dialect/Tenon/Tenon.h"
#include "Driver/PhasePipelines.h"
#include "Phases/Dispatch/Passes.h"
#include "Phases/Fuse/Passes.h"
#include "Phases/Import/Passes.h"
#include "Phases/Import/Translate/Passes.h"
#include "Phases/Partition/Passes.h"
#include "Phases/Plan/Passes.h"
#include "Phases/Precompute/Passes.h"
#include "Phases/Simplify/Loops/Passes.h"
#include "Phases/Simplify/Passes.h"
#include "Phases/Specialize/Passes.h"
#include "Pipeline.h"
#include "Targets/Cpu/Foreign/Passes.h"
#include "Targets/Cpu/Passes.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace tenon;

// A pass that runs alone gets the CPU: the constructors in the folders' Passes.td call this.
static Tuning getDefaultTuning() { return createDefaultTarget()->getTuning(); }

namespace {
#define GEN_PASS_REGISTRATION
#include "Phases/Dispatch/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "Phases/Fuse/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "Phases/Partition/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "Phases/Simplify/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "Phases/Simplify/Loops/Passes.h.inc"
} // namespace

void tenon::registerDialects(DialectRegistry &registry) {
  registry.insert<stablehlo::StablehloDialect, chlo::ChloDialect, sdy::SdyDialect, TenonDialect,
                  arith::ArithDialect, cf::ControlFlowDialect, quant::QuantDialect,
                  complex::ComplexDialect, func::FuncDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
  registerTranslatedDialects(registry);
  registerCanonicalization(registry);
  registerForeignDialects(registry);
  registerRuleDialects(registry);
  func::registerInlinerExtension(registry);
}

void tenon::registerPasses() {
  registerTranslatePasses();
  registerImportPasses();
  registerSpecializePasses();
  registerRulesPasses();
  registerDispatchPasses();
  registerForeignPasses();
  registerSimplifyPasses();
  registerLoopsPasses();
  registerPartitionPasses();
  registerPass([] {
    return createPrecomputePass(compileForHost, createDefaultTarget()->getWeightLayout());
  });
  registerPass([] {
    std::unique_ptr<Target> target = createDefaultTarget();
    return createPackInvariantsPass(target->getTuning(), target->getWeightLayout());
  });
  registerScalarPasses();
  registerMathPasses();
  registerFusePasses();
  registerPlanPasses();
  registerCpuPasses();
  registerHostPasses();
  registerProbesPasses();
  registerLinalgPasses();
  PassPipelineRegistration<>("stablehlo-to-linalg",
                             "Export a static StableHLO program in upstream's dialects",
                             addLinalgExportPasses);
  registerLinkPasses();
  registerPhasePipelines();
}
