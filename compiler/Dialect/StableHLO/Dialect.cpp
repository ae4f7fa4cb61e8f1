#include "Dialect/StableHLO/Canonicalization.h"
#include "Dialect/StableHLO/Inliner.h"
#include "Dialect/StableHLO/Tensors.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "tenon/Dialect/StableHLO/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "tenon/Dialect/StableHLO/Types.cpp.inc"

using namespace mlir;

namespace tenon::stablehlo {
namespace {

struct Inliner : PermissiveInliner {
  using PermissiveInliner::handleTerminator;
  using PermissiveInliner::PermissiveInliner;

  void handleTerminator(Operation *terminator, ValueRange results) const final {
    for (auto [result, returned] : llvm::zip_equal(results, terminator->getOperands()))
      result.replaceAllUsesWith(returned);
  }
};

} // namespace

void StablehloDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tenon/Dialect/StableHLO/Types.cpp.inc"
      >();
  addInterfaces<Inliner>();
  registerAttributes();
  registerBinaryOps();
  registerCallOps();
  registerCommunicationOps();
  registerContractionOps();
  registerControlOps();
  registerDynamicOps();
  registerIndexingOps();
  registerNumericsOps();
  registerReductionOps();
  registerShapeOps();
  registerUnaryOps();
}

Operation *StablehloDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                                 Location location) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || !isa<RankedTensorType>(type))
    return nullptr;
  return ConstantOp::create(builder, location, type, elements);
}

void StablehloDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  if (auto *source = getContext()
                         ->getLoadedDialect<StablehloDialect>()
                         ->getRegisteredInterface<CanonicalizationInterface>())
    source->populate(patterns);
}

bool isElementOp(Operation *op) {
  if (auto bitcast = dyn_cast<BitcastConvertOp>(op))
    return rankOf(bitcast.getOperand()) == rankOf(bitcast.getResult());
  return op->hasTrait<ElementOp>();
}

} // namespace tenon::stablehlo
