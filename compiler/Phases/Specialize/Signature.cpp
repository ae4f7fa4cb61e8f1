#include "Base/Library/Elements.h"
#include "Core/Mesh/Grid.h"
#include "Core/Mesh/Gspmd.h"
#include "Core/Mesh/Shardings.h"
#include "Core/Ops/PlatformIndex.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Specialize/Entry.h"
#include "tenon/ElementType.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

#include <set>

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

static FailureOr<tenon_type> describeArray(func::FuncOp entry, Type leaf, bool isStacked) {
  Type type = getStoredType(leaf);
  if (failed(checkTensorType(entry, type)))
    return failure();
  auto tensor = isStacked ? getStackedType(type, Grid(entry).size()) : cast<RankedTensorType>(type);
  std::optional<tenon_element> element = findElement(tensor.getElementType());
  if (!element)
    return refuse(entry) << " is not supported on elements of type " << tensor.getElementType();
  SmallVector<int64_t> shape(tensor.getShape());
  llvm::replace(shape, ShapedType::kDynamic, int64_t(TENON_DYNAMIC));
  ArrayRef<int64_t> kept = DenseI64ArrayAttr::get(entry.getContext(), shape);
  return tenon_type{.element = *element, .rank = int32_t(kept.size()), .extents = kept.data()};
}

static Signature::Port describePort(const NamedAttrList &attributes) {
  auto getText = [&](StringRef name) {
    auto text = dyn_cast_if_present<StringAttr>(attributes.get(name));
    return text ? text.str() : "";
  };
  auto isDonor = dyn_cast_if_present<BoolAttr>(attributes.get(kDonorAttrName));
  return {.isDonated = attributes.get(kAliasedResultAttrName) || (isDonor && isDonor.getValue()),
          .layout = getText(kLayoutModeAttrName),
          .memoryKind = getText(kMemoryKindAttrName)};
}

namespace {
/// Collects either the arguments or the results.
struct PortReader {
  LogicalResult add(Type type, const NamedAttrList &attributes, sdy::TensorShardingAttr sharding) {
    Signature::Port port = describePort(attributes);
    if (auto text = dyn_cast_if_present<StringAttr>(attributes.get(kGspmdAttrName));
        text && devices > 1) {
      FailureOr<sdy::TensorShardingAttr> given = readGspmdSharding(entry, text, type, *devices);
      if (failed(given))
        return failure();
      sharding = *given;
    }
    if (devices && !isStacked) {
      FailureOr<Sharding> resolved = resolveSharding(entry, sharding, type, *devices);
      if (failed(resolved))
        return failure();
      port.sharding = std::move(*resolved);
    }
    for (Type leaf : getLeafTypes(type)) {
      ports.push_back(port);
      if (isa<stablehlo::TokenType>(leaf))
        continue;
      FailureOr<tenon_type> array = describeArray(entry, leaf, isStacked);
      if (failed(array))
        return failure();
      ports.back().array = arrays.size();
      arrays.push_back(*array);
    }
    return success();
  }

  func::FuncOp entry;
  bool isStacked;
  std::optional<size_t> devices;
  std::vector<tenon_type> &arrays;
  std::vector<Signature::Port> &ports;
};
} // namespace

/// One more than the number that JAX gave to a callback, or 0 for any other call.
static size_t countCallbacks(stablehlo::CustomCallOp call) {
  constexpr uint64_t kMaxIndex = 1 << 24;
  auto config = call->getAttrOfType<DictionaryAttr>(kBackendConfigAttrName);
  auto index = config ? config.getAs<IntegerAttr>("index") : nullptr;
  return index && isCallbackTarget(call.getCallTargetName())
             ? index.getValue().getLimitedValue(kMaxIndex) + 1
             : 0;
}

static void readNamedOps(ModuleOp module, Signature &signature) {
  std::set<Signature::Op> ops;
  module.walk([&](Operation *op) {
    if (auto composite = dyn_cast<stablehlo::CompositeOp>(op))
      ops.insert({composite.getName().str(), int32_t(composite.getVersion())});
    if (auto call = dyn_cast<stablehlo::CustomCallOp>(op)) {
      ops.insert({call.getCallTargetName().str()});
      signature.callbackCount = std::max(signature.callbackCount, countCallbacks(call));
    }
  });
  signature.namedOps.assign(ops.begin(), ops.end());
}

/// Outside `jit`, JAX runs `shard_map` as one unnamed program for each operation, whose results
/// gain a dimension. It declares a callback's results replicated although each device has its own,
/// and Tenon would keep only the first.
static LogicalResult checkEagerCallbacks(ModuleOp module) {
  if (module.getName() != "jit__unnamed_function")
    return success();
  bool isEagerStep = false, takesValues = false;
  module.walk([&](sdy::ReturnOp end) {
    isEagerStep |= llvm::all_of(end.getResults(), [](Value result) {
      return bool(result.getDefiningOp<stablehlo::BroadcastInDimOp>());
    });
  });
  module.walk([&](stablehlo::CustomCallOp call) {
    takesValues |=
        countCallbacks(call) && llvm::any_of(call.getResultTypes(), llvm::IsaPred<TensorType>);
  });
  if (isEagerStep && takesValues)
    return emitError(module.getLoc(), "a callback with results is in a shard_map that runs "
                                      "eagerly; apply jax.jit to the shard_map");
  return success();
}

FailureOr<Signature> getSignature(func::FuncOp entry, const BindOptions &bind,
                                  std::optional<size_t> devices) {
  auto module = entry->getParentOfType<ModuleOp>();
  FailureOr<llvm::BitVector> bound = findBoundArguments(entry, bind);
  FailureOr<bool> perDevice = isPerDevice(entry);
  if (failed(bound) || failed(perDevice) || (devices && failed(checkEagerCallbacks(module))))
    return failure();
  Signature signature{.isPerDevice = *perDevice, .moduleName = module.getName().value_or("").str()};
  readNamedOps(module, signature);

  PortReader arguments{entry, *perDevice, devices, signature.arguments, signature.argumentPorts};
  std::vector<std::string> names = findArgumentNames(entry);
  for (unsigned i = takesPlatformIndex(entry); i < entry.getNumArguments(); ++i) {
    if (bound->test(i))
      continue;
    if (failed(arguments.add(entry.getArgumentTypes()[i], entry.getArgAttrDict(i),
                             getArgumentSharding(entry, i))))
      return failure();
    signature.argumentNames.resize(signature.arguments.size(), names[i]);
  }

  PortReader results{entry, *perDevice, devices, signature.results, signature.resultPorts};
  Shardings shardings = devices > 1 ? getResultShardings(entry) : Shardings(entry.getNumResults());
  for (auto [i, type] : llvm::enumerate(entry.getResultTypes()))
    if (failed(results.add(type, entry.getResultAttrDict(i), shardings[i])))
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
