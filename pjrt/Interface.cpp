#include "pjrt/Interface.h"

#include "pjrt/Device.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

using namespace tenon;
using namespace tenon::pjrt;
using llvm::ArrayRef;
using llvm::StringRef;

static llvm::Expected<ArrayType> getArrayType(const tenon_type &type) {
  if (llvm::is_contained(getShape(type), TENON_DYNAMIC))
    return fail(std::errc::not_supported,
                "an argument or result is a {0}; expected a token or an array of a static shape",
                formatType(type.element, getShape(type)));
  return ArrayType::get(type.element, getShape(type));
}

static llvm::Expected<Interface::Port> readPort(const Signature::Port &port,
                                                ArrayRef<tenon_type> arrays, size_t deviceCount) {
  llvm::Expected<ArrayType> array =
      port.array ? getArrayType(arrays[*port.array]) : ArrayType::getToken();
  if (!array)
    return array.takeError();
  auto minorToMajor = llvm::reverse(llvm::seq(array->shape.size()));
  std::string rowMajor = llvm::formatv("{{{0:$[,]}}", minorToMajor);
  if (!llvm::is_contained<StringRef>({"", "default", "auto", rowMajor}, port.layout))
    return fail(std::errc::not_supported, "a {0} has the layout {1}; Tenon's arrays are row-major",
                array->str(), port.layout);
  auto memory =
      port.memoryKind.empty() ? kMemoryKinds.begin() : llvm::find(kMemoryKinds, port.memoryKind);
  if (memory == kMemoryKinds.end())
    return fail(std::errc::not_supported, "there is no memory of the kind '{0}'", port.memoryKind);
  ArrayRef<int64_t> counts = port.sharding.counts, tiles = port.sharding.tiles;
  return Interface::Port{tiles.empty() ? Tiling(*array, deviceCount)
                                       : Tiling(*array, Extents(counts), Extents(tiles)),
                         int(memory - kMemoryKinds.begin()), port.isDonated};
}

/// `places` gets the position of each port that is an array.
static llvm::Error readPorts(ArrayRef<Signature::Port> given, ArrayRef<tenon_type> arrays,
                             size_t deviceCount, std::vector<Interface::Port> &ports,
                             std::vector<size_t> &places) {
  for (const Signature::Port &each : given) {
    llvm::Expected<Interface::Port> port = readPort(each, arrays, deviceCount);
    if (!port)
      return port.takeError();
    if (each.array)
      places.push_back(ports.size());
    ports.push_back(std::move(*port));
  }
  return llvm::Error::success();
}

llvm::Expected<Interface> Interface::read(const Signature &signature, size_t deviceCount) {
  Interface interface{.name = signature.moduleName.empty() ? "main" : signature.moduleName,
                      .callbackCount = signature.callbackCount};
  if (llvm::Error error = readPorts(signature.argumentPorts, signature.arguments, deviceCount,
                                    interface.arguments, interface.argumentPorts))
    return error;
  if (llvm::Error error = readPorts(signature.resultPorts, signature.results, deviceCount,
                                    interface.results, interface.resultPorts))
    return error;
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
