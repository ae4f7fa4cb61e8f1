#include "Pipeline.h"

#include "Dialect/Tenon/Tenon.h"
#include "Dispatch/Passes.h"
#include "Emit/Host/Passes.h"
#include "Plan/Passes.h"
#include "Scalar/Passes.h"
#include "Simplify/Passes.h"
#include "Specialize/Passes.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"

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

void tenon::registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect, complex::ComplexDialect,
                  func::FuncDialect, LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                  tensor::TensorDialect, vector::VectorDialect, TenonDialect>();
  registry.insert<chlo::ChloDialect, quant::QuantDialect, sdy::SdyDialect,
                  stablehlo::StablehloDialect>();
  func::registerInlinerExtension(registry);
}

void tenon::registerPasses() {
  registerSpecializePasses();
  registerDispatchPasses();
  registerSimplifyPasses();
  registerPlanPasses();
  registerHostPasses();
  registerScalarPasses();
}
