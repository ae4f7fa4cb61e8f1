// Running a program, on the thread that asks.
#include "Base/Library/SharedPool.h"
#include "pjrt/Event.h"
#include "pjrt/Executable.h"
#include "pjrt/Shards.h"
#include "pjrt/Trace.h"
#include "runtime/devices/device.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <map>

using namespace tenon;
using namespace tenon::pjrt;

struct PJRT_ExecuteContext {
  llvm::SmallVector<void *, 1> userData;
};

namespace {

/// `xla::FfiLoadedHostCallbacks`, the user data with which JAX passes a program's callbacks.
struct LoadedCallbacks {
  void **callbacks;
  uint32_t count;
};

class Execution {
public:
  explicit Execution(PJRT_LoadedExecutable_Execute_Args &args)
      : args(args), options(extend(*args.options)), program(*args.executable->program),
        code(trace ? trace->getCode(program) : program.code), devices(args.executable->devices),
        results(program.interface.results.size()) {
    if (args.execute_device)
      devices = args.execute_device;
  }

  llvm::Error run() {
    if (llvm::Error error = check())
      return error;
    std::shared_ptr<const PJRT_Error> deferred;
    if (llvm::Error error = handleErrors(compute(), [&](std::unique_ptr<llvm::StringError> cause) {
          if (!isDeferred(*cause))
            return llvm::Error(std::move(cause));
          deferred.reset(release(llvm::Error(std::move(cause))));
          return allocateResults();
        }))
      return error;
    handOut(deferred);
    return llvm::Error::success();
  }

private:
  llvm::Error compute() {
    if (llvm::Error error = assembleArguments())
      return error;
    if (llvm::Error error = findDonations())
      return error;
    for (size_t device = 1; replicasDiffer && device < devices.size(); ++device)
      if (llvm::Error error = computeApart(device))
        return error;
    for (PJRT_Buffer *shard : donated)
      shard->drop();
    if (llvm::Error error = placeResults())
      return error;
    return call(argumentData, resultData, devices);
  }

  /// Gives a device the results of its own replicas, as XLA does.
  llvm::Error computeApart(size_t device) {
    llvm::SmallVector<View> replicas;
    llvm::SmallVector<const void *> inputs;
    llvm::SmallVector<void *> outputs;
    for (size_t port : program.interface.argumentPorts) {
      PJRT_Buffer &shard = *args.argument_lists[device][port];
      llvm::Expected<View> view = shard.read();
      if (view && !view->strides.isDense())
        view = View::copy(shard.type, view->data, view->strides);
      if (!view)
        return view.takeError();
      inputs.push_back(replicas.emplace_back(std::move(*view)).data);
    }
    for (size_t port : program.interface.resultPorts) {
      llvm::Expected<View> view = View::allocate(program.interface.results[port].tiling.global);
      if (!view)
        return view.takeError();
      outputs.push_back(view->data);
      ownShards[{port, device}] = std::move(*view);
    }
    return call(inputs, outputs, devices[device]);
  }

  /// Whether the error is left in the results, for whoever reads them. A callback that would be
  /// skipped must not go unnoticed.
  bool isDeferred(const llvm::StringError &cause) const {
    return cause.convertToErrorCode() == std::errc::operation_canceled ||
           (cause.convertToErrorCode() == kNoValue && !program.interface.resultPorts.empty() &&
            !program.interface.callbackCount);
  }

  llvm::Error check() const {
    if (args.executable->isDeleted)
      return fail(std::errc::invalid_argument, "the executable has been deleted");
    size_t deviceCount = program.placement.devices.size();
    if (args.num_devices != deviceCount || devices.size() != deviceCount)
      return fail(std::errc::invalid_argument,
                  "the program must run on all its {0} devices at once", deviceCount);
    if (args.num_args != program.interface.arguments.size())
      return fail(std::errc::invalid_argument, "expected {0} arguments, found {1}",
                  program.interface.arguments.size(), args.num_args);
    if (getCallbacks().size() < program.interface.callbackCount)
      return fail(std::errc::invalid_argument, "the program has {0} callbacks, and was given {1}",
                  program.interface.callbackCount, getCallbacks().size());
    return llvm::Error::success();
  }

  llvm::ArrayRef<void *> getCallbacks() const {
    const PJRT_ExecuteContext *context = options.context;
    if (!program.interface.callbackCount || !context || context->userData.size() != 1)
      return {};
    auto *loaded = static_cast<const LoadedCallbacks *>(context->userData.front());
    return {loaded->callbacks, loaded->count};
  }

  llvm::SmallVector<PJRT_Buffer *> getShards(size_t port) const {
    llvm::SmallVector<PJRT_Buffer *> shards;
    for (size_t device = 0; device < devices.size(); ++device)
      shards.push_back(args.argument_lists[device][port]);
    return shards;
  }

  llvm::Error assembleArguments() {
    arguments.reserve(program.interface.argumentPorts.size());
    for (size_t port : program.interface.argumentPorts) {
      llvm::SmallVector<PJRT_Buffer *> shards = getShards(port);
      for (const PJRT_Buffer *shard : shards)
        if (shard->error)
          return fail(kNoValue, "{0}", shard->error->message);
      auto array = GlobalArray::assemble(program.interface.arguments[port].tiling, shards,
                                         program.isSeparable ? &replicasDiffer : nullptr);
      if (!array)
        return handleErrors(array.takeError(), [&](const llvm::StringError &cause) {
          return llvm::createStringError(cause.convertToErrorCode(),
                                         "argument " + llvm::Twine(port) + ": " + cause.message());
        });
      argumentData.push_back(array->data);
      arguments.push_back(std::move(*array));
    }
    return llvm::Error::success();
  }

  /// As on XLA, a buffer that is donated may be no other argument.
  llvm::Error findDonations() {
    llvm::ArrayRef kept(options.non_donatable_input_indices,
                        options.num_non_donatable_input_indices);
    llvm::SmallDenseMap<const PJRT_Buffer *, size_t, 16> donors;
    donors.reserve(program.donations.size() * devices.size());
    for (size_t argument : program.donations)
      if (size_t port = program.interface.argumentPorts[argument]; !llvm::is_contained(kept, port))
        for (PJRT_Buffer *shard : getShards(port))
          donors.try_emplace(donated.emplace_back(shard), port);
    for (size_t device = 0; !donors.empty() && device < devices.size(); ++device)
      for (size_t port : program.interface.argumentPorts)
        if (size_t donor = donors.lookup_or(args.argument_lists[device][port], port); donor != port)
          return fail(std::errc::invalid_argument,
                      "argument {0} is donated, and the same array is also argument {1}; pass a "
                      "copy of it there, or do not donate it",
                      donor, port);
    return llvm::Error::success();
  }

  /// A result takes its donor's place unless somebody can still see that.
  llvm::Error placeResults() {
    for (auto [port, donor] : llvm::zip(program.interface.resultPorts, code.getLibrary().donors()))
      if (donor >= 0 && arguments[donor].isExclusive())
        results[port] = {arguments[donor].storages.front(), arguments[donor].data};
    if (llvm::Error error = allocateResults())
      return error;
    for (size_t port : program.interface.resultPorts)
      resultData.push_back(results[port].data);
    return llvm::Error::success();
  }

  llvm::Error allocateResults() {
    for (auto [view, port] : llvm::zip(results, program.interface.results))
      if (!view.storage)
        if (llvm::Error error = View::allocate(port.tiling.global, untouchedBytes).moveInto(view))
          return error;
    return llvm::Error::success();
  }

  /// `Library::call` would keep a workspace for each of the hundreds of programs that JAX holds.
  llvm::Error call(llvm::ArrayRef<const void *> inputs, llvm::ArrayRef<void *> outputs,
                   llvm::ArrayRef<PJRT_Device *> on) {
    std::shared_ptr<Storage> workspace;
    if (code.workspaceBytes)
      if (llvm::Error error =
              Storage::allocate(code.workspaceBytes, untouchedBytes).moveInto(workspace))
        return error;
    auto callbacks = getCallbacks().take_front(program.interface.callbackCount);
    std::vector<void *> replicas(on.size() > 1 ? on.size() * outputs.size() : 0);
    auto ordinals = llvm::map_to_vector(
        on, [](PJRT_Device *device) -> int32_t { return device->description.id; });
    llvm::Error error =
        code.hosted->supervise(callbacks, [&](const volatile int32_t *cancel) -> llvm::Error {
          tenon_context context = {.workspace = workspace ? workspace->data : nullptr,
                                   .workspace_bytes = code.workspaceBytes,
                                   .threads = code.hosted->threads,
                                   .executor = getSharedPool(),
                                   .cancel = cancel};
          context.reserved[TENON_REPLICAS_SLOT] = replicas.data();
          context.reserved[TENON_ORDINALS_SLOT] = ordinals.data();
          const tenon_function &function = code.getFunction();
          auto run = [&]() -> llvm::Error {
            if (function.call(&function, &context, nullptr, inputs.data(), outputs.data()))
              return llvm::createStringError(llvm::Twine(context.error));
            return llvm::Error::success();
          };
          return trace ? trace->record(program, run) : run();
        });
    return error ? std::move(error) : keepDifferingShards(replicas);
  }

  /// Takes what TENON_REPLICAS_SLOT has got, which is all null if the program ran on one device.
  llvm::Error keepDifferingShards(llvm::ArrayRef<void *> replicas) {
    for (auto [index, data] : llvm::enumerate(replicas)) {
      if (!data)
        continue;
      size_t device = index / resultData.size(),
             port = program.interface.resultPorts[index % resultData.size()];
      const Tiling &tiling = program.interface.results[port].tiling;
      View own = getShard(tiling, {nullptr, static_cast<char *>(data)}, device);
      if (!areEqual(tiling.shard, own, getShard(tiling, results[port], device)))
        if (llvm::Error error =
                View::copy(tiling.shard, own.data, own.strides).moveInto(ownShards[{port, device}]))
          return error;
    }
    return llvm::Error::success();
  }

  View getResultShard(size_t port, size_t device) const {
    auto own = ownShards.find({port, device});
    return own != ownShards.end()
               ? own->second
               : getShard(program.interface.results[port].tiling, results[port], device);
  }

  void handOut(const std::shared_ptr<const PJRT_Error> &error) const {
    for (auto [position, device] : llvm::enumerate(devices)) {
      for (auto [index, port] : llvm::enumerate(program.interface.results))
        args.output_lists[position][index] =
            new PJRT_Buffer(port.tiling.shard, device->memoryList[port.memoryKind],
                            getResultShard(index, position), error);
      // JAX waits for these as it exits, and would report the interruption again.
      if (args.device_complete_events)
        args.device_complete_events[position] = new PJRT_Event;
    }
  }

  PJRT_LoadedExecutable_Execute_Args &args;
  const PJRT_ExecuteOptions options;
  const Program &program;
  const std::shared_ptr<Trace> trace = Trace::getRunning();
  const Code &code;
  llvm::ArrayRef<PJRT_Device *> devices;
  llvm::SmallVector<GlobalArray, 8> arguments;
  llvm::SmallVector<PJRT_Buffer *, 8> donated;
  llvm::SmallVector<View, 4> results;
  /// By port and device, those that are no window into `results`.
  std::map<std::pair<size_t, size_t>, View> ownShards;
  llvm::SmallVector<const void *, 16> argumentData;
  llvm::SmallVector<void *, 16> resultData;
  size_t untouchedBytes = 0;
  bool replicasDiffer = false;
};

} // namespace

static PJRT_Extension_Base *getFfiExtension() {
  static PJRT_FFI_Extension ffi = {{sizeof ffi, PJRT_Extension_Type_FFI}};
  serve(ffi.user_data_add,
        [](auto &args) { args.context->userData.push_back(args.user_data.data); });
  refuse(ffi.type_register, [] { return "PJRT_FFI_Type_Register"; });
  refuse(ffi.register_handler, [] { return "PJRT_FFI_Register_Handler"; });
  return &ffi.base;
}

void tenon::pjrt::addExecuteEntries(PJRT_Api &api) {
  api.extension_start = getFfiExtension();
  serve(api.PJRT_ExecuteContext_Create, [](auto &args) { args.context = new PJRT_ExecuteContext; });
  serve(api.PJRT_ExecuteContext_Destroy, [](auto &args) { delete args.context; });
  serve(api.PJRT_LoadedExecutable_Execute, [](auto &args) { return Execution(args).run(); });
}
