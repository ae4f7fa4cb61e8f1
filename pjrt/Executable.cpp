// Compiling, and what PJRT may ask about the outcome.
#include "pjrt/Executable.h"

#include "runtime/program.h"

#include "llvm/Support/Endian.h"

using namespace tenon;
using namespace tenon::pjrt;

/// A program's results, in the lists that PJRT wants.
struct PJRT_Executable {
  explicit PJRT_Executable(std::shared_ptr<const Program> compiled) : program(std::move(compiled)) {
    for (const Interface::Port &result : program->interface.results) {
      elements.push_back(result.tiling.shard.element);
      ranks.push_back(result.tiling.shard.shape.size());
      llvm::append_range(extents, result.tiling.shard.shape);
      memoryKinds.push_back(kMemoryKinds[result.memoryKind].data());
      memoryKindSizes.push_back(kMemoryKinds[result.memoryKind].size());
    }
  }

  std::shared_ptr<const Program> program;
  std::vector<PJRT_Buffer_Type> elements;
  std::vector<int64_t> extents;
  std::vector<const char *> memoryKinds;
  std::vector<size_t> ranks, memoryKindSizes;
};

/// As on XLA, an argument that no result is the size of survives its donation. One that only
/// changes its type is not reused, but is deleted all the same.
static std::vector<size_t> findDonations(const Program &program) {
  std::vector<size_t> donations;
  for (auto [argument, place] : llvm::enumerate(program.interface.argumentPorts)) {
    const Interface::Port &port = program.interface.arguments[place];
    auto fits = [&](const Interface::Port &result) {
      return result.tiling.shard.countBytes() == port.tiling.shard.countBytes();
    };
    if (llvm::is_contained(program.code.getLibrary().donors(), argument) ||
        (port.isDonated && llvm::any_of(program.interface.results, fits)))
      donations.push_back(argument);
  }
  return donations;
}

/// A callback must run once for all the devices.
static bool isSeparable(const Program &program) {
  auto isReplicated = [](const Interface::Port &port) { return port.tiling.owners.size() == 1; };
  bool isSpread =
      reinterpret_cast<const tenon_program &>(program.code.getFunction()).fingerprint != 0;
  return !isSpread && !program.interface.callbackCount &&
         llvm::all_of(program.interface.arguments, isReplicated) &&
         llvm::all_of(program.interface.results, isReplicated);
}

static llvm::Error compileCode(const Host &host, Program &program) {
  size_t deviceCount = program.placement.devices.size();
  llvm::Expected<Module> module = Module::parse({program.source, "<program>"});
  if (!module)
    return fail(std::errc::invalid_argument, "{0}", toString(module.takeError()));
  llvm::Expected<Signature> signature = module->signature({}, deviceCount);
  if (!signature)
    return fail(std::errc::not_supported, "{0}", toString(signature.takeError()));
  if (llvm::Error error = Interface::read(*signature, deviceCount).moveInto(program.interface))
    return error;
  module->rename(program.getSourceName());
  llvm::Expected<std::unique_ptr<HostedLibrary>> hosted =
      host.compile({std::move(*module), signature->namedOps, signature->callbackCount, deviceCount,
                    program.placement.hasOverrides ? llvm::StringRef(program.options) : ""});
  if (!hosted)
    return hosted.takeError();
  // The compiler's own errors come first, since they name the op.
  if (signature->isPerDevice)
    return fail(std::errc::not_supported,
                "the program is written for each device, with collectives outside any "
                "sdy.manual_computation; expected one on global arrays");

  if (llvm::Error error = Code::prepare(std::move(*hosted)).moveInto(program.code))
    return error;
  program.donations = findDonations(program);
  program.isSeparable = isSeparable(program);
  return llvm::Error::success();
}

static llvm::Error load(PJRT_Client &client, llvm::StringRef source, llvm::StringRef options,
                        PJRT_LoadedExecutable *&executable) {
  auto program = std::make_shared<Program>();
  program->source = source;
  program->options = options;
  if (llvm::Error error = Placement::read(options).moveInto(program->placement))
    return error;
  std::vector<PJRT_Device *> devices;
  for (int64_t id : program->placement.devices)
    if (llvm::Error error = client.findDevice(id, devices.emplace_back()))
      return error;
  if (llvm::Error error = compileCode(client.host, *program))
    return error;
  executable = new PJRT_LoadedExecutable{std::move(program), std::move(devices)};
  return llvm::Error::success();
}

static llvm::Error compile(PJRT_Client_Compile_Args &args) {
  if (llvm::StringRef format(args.program->format, args.program->format_size); format != "mlir")
    return fail(std::errc::not_supported, "the program's format is '{0}'; expected 'mlir'", format);
  return load(*args.client, {args.program->code, args.program->code_size},
              {args.compile_options, args.compile_options_size}, args.executable);
}

/// Hands over a copy of `bytes`, which `deleter` frees given `handle`.
template <typename Args, typename Handle>
static void handOver(std::string bytes, Args &args, Handle *&handle, void (*&deleter)(Handle *)) {
  auto *kept = new std::string(std::move(bytes));
  expose(*kept, args.serialized_bytes, args.serialized_bytes_size);
  handle = reinterpret_cast<Handle *>(kept);
  deleter = [](Handle *handle) { delete reinterpret_cast<std::string *>(handle); };
}

// A serialized executable is this mark, the size of the options in 8 bytes, the options and the
// source. Loading compiles it again, so that only Tenon's cache has to know when code is stale.
static constexpr llvm::StringLiteral kMark = "Tenon PJRT 1";

static void serialize(PJRT_Executable_Serialize_Args &args) {
  const Program &program = *args.executable->program;
  std::string size(sizeof(uint64_t), 0);
  llvm::support::endian::write64le(size.data(), program.options.size());
  handOver(kMark.str() + size + program.options + program.source, args, args.serialized_executable,
           args.serialized_executable_deleter);
}

static llvm::Error deserialize(PJRT_Executable_DeserializeAndLoad_Args &args) {
  llvm::StringRef bytes(args.serialized_executable, args.serialized_executable_size);
  if (!bytes.consume_front(kMark) || bytes.size() < sizeof(uint64_t))
    return fail(std::errc::invalid_argument, "this is not an executable that Tenon serialized");
  uint64_t size = llvm::support::endian::read64le(bytes.data());
  bytes = bytes.drop_front(sizeof size);
  llvm::StringRef options(args.overridden_serialized_compile_options,
                          args.overridden_serialized_compile_options_size);
  return load(*args.client, bytes.substr(size), options.empty() ? bytes.take_front(size) : options,
              args.loaded_executable);
}

/// This is how a client learns the shardings. It parses the answer several times for each program,
/// which one for a single device is spared.
static llvm::Error describePartition(PJRT_Executable_OptimizedProgram_Args &args) {
  const Program &program = *args.executable->program;
  if (program.placement.devices.size() == 1)
    return fail(std::errc::not_supported,
                "Tenon does not implement PJRT_Executable_OptimizedProgram for one device");
  std::string text = program.interface.describePartition();
  PJRT_Program &answer = *args.program;
  expose(llvm::StringRef("mlir"), answer.format, answer.format_size);
  if (answer.code && answer.code_size < text.size())
    return fail(std::errc::invalid_argument, "the program needs {0} bytes", text.size());
  if (answer.code)
    llvm::copy(text, answer.code);
  answer.code_size = text.size();
  return llvm::Error::success();
}

static void countMemory(PJRT_Executable_GetCompiledMemoryStats_Args &args) {
  const Program &program = *args.executable->program;
  auto sum = [](llvm::ArrayRef<Interface::Port> ports) {
    return llvm::sum_of(llvm::map_range(ports, [](const Interface::Port &port) -> int64_t {
      return port.tiling.global.countBytes();
    }));
  };
  int64_t arguments = sum(program.interface.arguments), results = sum(program.interface.results);
  int64_t shared = 0, workspace = program.code.workspaceBytes;
  for (auto [place, donor] :
       llvm::zip_equal(program.interface.resultPorts, program.code.getLibrary().donors()))
    if (donor >= 0)
      shared += sum(program.interface.results[place]);
  args.generated_code_size_in_bytes = program.code.getLibrary().bytes().size();
  args.argument_size_in_bytes = arguments;
  args.output_size_in_bytes = results;
  args.alias_size_in_bytes = shared;
  args.temp_size_in_bytes = workspace;
  args.host_generated_code_size_in_bytes = args.host_argument_size_in_bytes =
      args.host_output_size_in_bytes = args.host_alias_size_in_bytes =
          args.host_temp_size_in_bytes = 0;
  args.peak_memory_in_bytes = args.total_size_in_bytes = arguments + results - shared + workspace;
}

static void addLoadedEntries(PJRT_Api &api) {
  serve(api.PJRT_Client_Compile, [](auto &args) { return compile(args); });
  serve(api.PJRT_Executable_DeserializeAndLoad, [](auto &args) { return deserialize(args); });
  serve(api.PJRT_LoadedExecutable_Destroy, [](auto &args) { delete args.executable; });
  serve(api.PJRT_LoadedExecutable_Delete, [](auto &args) { args.executable->isDeleted = true; });
  serve(api.PJRT_LoadedExecutable_IsDeleted,
        [](auto &args) { args.is_deleted = args.executable->isDeleted; });
  serve(api.PJRT_LoadedExecutable_GetExecutable,
        [](auto &args) { args.executable = new PJRT_Executable(args.loaded_executable->program); });
  serve(api.PJRT_LoadedExecutable_AddressableDevices, [](auto &args) {
    expose(args.executable->devices, args.addressable_devices, args.num_addressable_devices);
  });
  serve(api.PJRT_LoadedExecutable_GetDeviceAssignment, [](auto &args) {
    handOver(args.executable->program->placement.assignment, args,
             args.serialized_device_assignment, args.serialized_device_assignment_deleter);
  });
}

void tenon::pjrt::addExecutableEntries(PJRT_Api &api) {
  addLoadedEntries(api);
  serve(api.PJRT_Executable_Destroy, [](auto &args) { delete args.executable; });
  serve(api.PJRT_Executable_Name, [](auto &args) {
    expose(args.executable->program->interface.name, args.executable_name,
           args.executable_name_size);
  });
  serve(api.PJRT_Executable_NumReplicas, [](auto &args) { args.num_replicas = 1; });
  serve(api.PJRT_Executable_NumPartitions, [](auto &args) {
    args.num_partitions = args.executable->program->placement.devices.size();
  });
  serve(api.PJRT_Executable_NumOutputs,
        [](auto &args) { args.num_outputs = args.executable->elements.size(); });
  serve(api.PJRT_Executable_OutputElementTypes, [](auto &args) {
    expose(args.executable->elements, args.output_types, args.num_output_types);
  });
  serve(api.PJRT_Executable_OutputDimensions, [](auto &args) {
    args.dims = args.executable->extents.data();
    expose(args.executable->ranks, args.dim_sizes, args.num_outputs);
  });
  serve(api.PJRT_Executable_OutputMemoryKinds, [](auto &args) {
    args.memory_kinds = args.executable->memoryKinds.data();
    expose(args.executable->memoryKindSizes, args.memory_kind_sizes, args.num_outputs);
  });
  serve(api.PJRT_Executable_SizeOfGeneratedCodeInBytes, [](auto &args) {
    args.size_in_bytes = args.executable->program->code.getLibrary().bytes().size();
  });
  serve(api.PJRT_Executable_GetCompiledMemoryStats, [](auto &args) { countMemory(args); });
  serve(api.PJRT_Executable_GetCostAnalysis, [](auto &args) {
    auto properties = args.executable->program->getAnalysis();
    if (properties)
      expose(*properties, args.properties, args.num_properties);
    return properties.takeError();
  });
  serve(api.PJRT_Executable_OptimizedProgram, [](auto &args) { return describePartition(args); });
  serve(api.PJRT_Executable_Serialize, [](auto &args) { serialize(args); });
  serve(api.PJRT_Executable_GetCompileOptions, [](auto &args) {
    handOver(args.executable->program->options, args, args.serialized_compile_options,
             args.serialized_compile_options_deleter);
  });
}
