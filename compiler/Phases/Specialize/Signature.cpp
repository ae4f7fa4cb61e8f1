#include "Base/Library/Elements.h"
#include "Core/Mesh/Grid.h"
#include "Core/Ops/PlatformIndex.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Specialize/Entry.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tenon {

Type getStoredType(Type type) {
  auto quantized = dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(type));
  if (!quantized || !isa<RankedTensorType>(type))
    return type;
  return cast<RankedTensorType>(type).clone(
      IntegerType::get(type.getContext(), quantized.getStorageTypeIntegralWidth(),
                       quantized.isSigned() ? IntegerType::Signless : IntegerType::Unsigned));
}

static LogicalResult describe(func::FuncOp entry, TypeRange types, bool isStacked,
                              std::vector<tenon_type> &list) {
  for (Type leaf : getLeafTypes(types)) {
    if (isa<stablehlo::TokenType>(leaf))
      continue;
    Type type = getStoredType(leaf);
    if (failed(checkTensorType(entry, type)))
      return failure();
    auto tensor =
        isStacked ? getStackedType(type, Grid(entry).size()) : cast<RankedTensorType>(type);
    auto element = parseElementName(llvm::formatv("{0}", tensor.getElementType()).str());
    if (!element)
      return refuse(entry) << " is not supported on elements of type " << tensor.getElementType();
    SmallVector<int64_t> shape(tensor.getShape());
    llvm::replace(shape, ShapedType::kDynamic, int64_t(TENON_DYNAMIC));
    ArrayRef<int64_t> kept = DenseI64ArrayAttr::get(entry.getContext(), shape);
    list.push_back({.element = *element, .rank = int32_t(kept.size()), .extents = kept.data()});
  }
  return success();
}

FailureOr<Signature> getSignature(func::FuncOp entry, const BindOptions &bind) {
  FailureOr<llvm::BitVector> bound = findBoundArguments(entry, bind);
  FailureOr<bool> perDevice = isPerDevice(entry);
  if (failed(bound) || failed(perDevice))
    return failure();
  Signature signature;
  std::vector<std::string> names = findArgumentNames(entry);
  for (BlockArgument argument : entry.getArguments().drop_front(takesPlatformIndex(entry))) {
    if (bound->test(argument.getArgNumber()))
      continue;
    if (failed(describe(entry, argument.getType(), *perDevice, signature.arguments)))
      return failure();
    signature.argumentNames.resize(signature.arguments.size(), names[argument.getArgNumber()]);
  }
  if (failed(describe(entry, entry.getResultTypes(), *perDevice, signature.results)))
    return failure();
  return signature;
}

bool Signature::isPolymorphic() const {
  return llvm::any_of(arguments, [](const tenon_type &type) {
    return llvm::is_contained(getShape(type), TENON_DYNAMIC);
  });
}

FailureOr<SpecializeOptions> getSpecialization(ModuleOp module, const CompileOptions &options) {
  SpecializeOptions chosen{options.function, options.platformIndex};
  chosen.bind = {options.weightFiles, options.weights, options.report};
  if (!options.arguments)
    return chosen;
  FailureOr<func::FuncOp> entry = findEntry(module, chosen);
  if (failed(entry))
    return failure();
  FailureOr<Signature> signature = getSignature(*entry, chosen.bind);
  if (failed(signature))
    return failure();
  Location nowhere = UnknownLoc::get(module.getContext());
  if (llvm::Error error = checkArguments(*options.arguments, signature->arguments))
    return emitError(nowhere, toString(std::move(error)));
  for (auto [argument, type] : llvm::zip_equal(*options.arguments, signature->arguments))
    for (auto [found, declared] : llvm::zip_equal(argument.shape, getShape(type)))
      if (declared == TENON_DYNAMIC)
        chosen.extents.push_back(found);
  return chosen;
}

} // namespace tenon
