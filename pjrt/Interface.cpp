#include "pjrt/Interface.h"

#include "Core/Ops/Arguments.h"
#include "Driver/ProgramContext.h"
#include "pjrt/Device.h"
#include "pjrt/Shardings.h"
#include "tenon/Dialect/StableHLO.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::pjrt;

static llvm::Expected<ArrayType> getArrayType(Type type) {
  if (isa<stablehlo::TokenType>(type))
    return ArrayType::getToken();
  if (auto tensor = dyn_cast<RankedTensorType>(type); tensor && tensor.hasStaticShape())
    if (auto element = parseElementName(llvm::to_string(tensor.getElementType())))
      return ArrayType::get(*element, tensor.getShape());
  return fail(std::errc::not_supported,
              "an argument or result is a {0}; expected a token or an array of a static shape",
              llvm::to_string(type));
}

static llvm::Expected<Interface::Port> readPort(Type type, NamedAttrList attributes,
                                                sdy::TensorShardingAttr sharding,
                                                func::FuncOp entry, size_t deviceCount) {
  auto getText = [&](StringRef name, StringRef otherwise) {
    auto text = dyn_cast_if_present<StringAttr>(attributes.get(name));
    return text ? text.getValue() : otherwise;
  };
  if (deviceCount > 1 && attributes.get("mhlo.sharding"))
    return fail(std::errc::not_supported,
                "the program has GSPMD's shardings; leave jax_use_shardy_partitioner on");
  llvm::Expected<ArrayType> array = getArrayType(type);
  if (!array)
    return array.takeError();
  auto minorToMajor = llvm::reverse(llvm::seq(array->shape.size()));
  std::string rowMajor = llvm::formatv("{{{0:$[,]}}", minorToMajor);
  if (StringRef layout = getText("mhlo.layout_mode", "default");
      layout != "default" && layout != "auto" && layout != rowMajor)
    return fail(std::errc::not_supported, "a {0} has the layout {1}; Tenon's arrays are row-major",
                array->str(), layout);
  StringRef memory = getText("mhlo.memory_kind", kMemoryKinds.front());
  if (!llvm::is_contained(kMemoryKinds, memory))
    return fail(std::errc::not_supported, "there is no memory of the kind '{0}'", memory);
  llvm::Expected<Tiling> tiling = getTiling(entry, sharding, *array, deviceCount);
  if (!tiling)
    return tiling.takeError();
  auto isDonor = dyn_cast_if_present<BoolAttr>(attributes.get(kDonorAttrName));
  return Interface::Port{std::move(*tiling),
                         int(llvm::find(kMemoryKinds, memory) - kMemoryKinds.begin()),
                         attributes.get(kAliasedResultAttrName) || (isDonor && isDonor.getValue())};
}

static llvm::Error readPorts(Interface &interface, ModuleOp module, size_t deviceCount) {
  auto entry = module.lookupSymbol<func::FuncOp>("main");
  if (!entry || entry.isExternal())
    return fail(std::errc::invalid_argument, "the program defines no function 'main'");
  auto add = [&](std::vector<Interface::Port> &ports, Type type, DictionaryAttr attributes,
                 sdy::TensorShardingAttr sharding) {
    llvm::Expected<Interface::Port> port = readPort(type, attributes, sharding, entry, deviceCount);
    if (port)
      ports.push_back(std::move(*port));
    return port.takeError();
  };
  for (auto [i, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (llvm::Error error =
            add(interface.arguments, type, entry.getArgAttrDict(i), getArgumentSharding(entry, i)))
      return error;
  Shardings shardings(entry.getNumResults());
  if (deviceCount > 1)
    shardings = getResultShardings(entry);
  for (auto [i, type] : llvm::enumerate(entry.getResultTypes()))
    if (llvm::Error error = add(interface.results, type, entry.getResultAttrDict(i), shardings[i]))
      return error;
  return llvm::Error::success();
}

/// JAX numbers its callbacks from 0, in this attribute of their calls.
static size_t countCallbacks(stablehlo::CustomCallOp call) {
  auto config = call->getAttrOfType<DictionaryAttr>("mhlo.backend_config");
  auto index = config ? config.getAs<IntegerAttr>("index") : nullptr;
  return index && call.getCallTargetName().ends_with("python_cpu_callback")
             ? index.getValue().getLimitedValue(1 << 24) + 1
             : 0;
}

static void readNamedOps(Interface &interface, ModuleOp module) {
  llvm::SetVector<StringRef> names;
  module.walk([&](Operation *op) {
    if (auto composite = dyn_cast<stablehlo::CompositeOp>(op))
      names.insert(composite.getName());
    if (auto call = dyn_cast<stablehlo::CustomCallOp>(op)) {
      names.insert(call.getCallTargetName());
      interface.callbackCount = std::max(interface.callbackCount, countCallbacks(call));
    }
  });
  for (StringRef name : names)
    interface.opNames.push_back(name.str());
}

/// Outside `jit`, JAX runs `shard_map` as one unnamed program for each operation, whose results
/// gain a dimension. It declares a callback's results replicated although each device has its own,
/// and Tenon would keep only the first.
static llvm::Error checkCallbacks(ModuleOp module) {
  if (module.getName() != "jit__unnamed_function")
    return llvm::Error::success();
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
    return fail(std::errc::not_supported, "a callback with results is in a shard_map that runs "
                                          "eagerly; apply jax.jit to the shard_map");
  return llvm::Error::success();
}

llvm::Expected<Interface> Interface::read(llvm::MemoryBufferRef source, size_t deviceCount) {
  ProgramContext program(source.getBufferIdentifier());
  if (llvm::Error error = program.read(source, {}))
    return fail(std::errc::invalid_argument, "{0}", toString(std::move(error)));
  Interface interface{program.module->getName().value_or("main").str()};
  std::optional<llvm::Error> refusal;
  // These walks need the deep stack.
  if (llvm::Error error = program.run([&] {
        readNamedOps(interface, *program.module);
        refusal = joinErrors(readPorts(interface, *program.module, deviceCount),
                             checkCallbacks(*program.module));
        return success();
      }))
    return error;
  if (*refusal)
    return std::move(*refusal);
  return interface;
}

std::string Interface::describePartition() const {
  auto list = [](ArrayRef<Port> ports, auto describe) {
    return llvm::join(llvm::map_range(llvm::enumerate(ports), describe), ", ");
  };
  auto type = [](auto port) {
    const ArrayType &shard = port.value().tiling.shard;
    return shard.isToken() ? "!stablehlo.token" : shard.str();
  };
  auto parameter = [&](auto port) {
    return "%" + std::to_string(port.index()) + ": " + type(port);
  };
  auto result = [](auto port) { return "%r#" + std::to_string(port.index()); };
  auto sharding = [](auto port) { return port.value().tiling.str(); };
  auto quoted = [&](auto port) { return '"' + sharding(port) + '"'; };

  std::string types = list(results, type), output = list(results, sharding);
  if (results.size() != 1)
    output = "{" + (results.empty() ? "{replicated}" : output) + "}";
  std::string body = results.empty()
                         ? "return"
                         : llvm::formatv("%r:{0} = stablehlo.custom_call @tenon.library() : "
                                         "() -> ({1})\n    return {2} : {1}",
                                         results.size(), types, list(results, result))
                               .str();
  return llvm::formatv("module attributes {{mhlo.spmd_parameters_shardings = [{0}], "
                       "mhlo.spmd_output_sharding = \"{1}\"} {{\n"
                       "  func.func @main({2}) -> ({3}) {{\n    {4}\n  }\n}\n",
                       list(arguments, quoted), output, list(arguments, parameter), types, body);
}
