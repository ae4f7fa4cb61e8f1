#include "pjrt/Client.h"

#include "tenon/Compiler.h"

#include <numeric>

using namespace tenon;
using namespace tenon::pjrt;

namespace {

/// For a client that brings no host.
struct PlainHost : Host {
  llvm::Expected<std::unique_ptr<HostedLibrary>> compile(Request request) const override {
    llvm::Expected<std::shared_ptr<Library>> library = std::move(request.module).compile();
    if (!library)
      return fail(std::errc::invalid_argument, "{0}", toString(library.takeError()));
    return std::make_unique<HostedLibrary>(std::move(*library), /*threads=*/0);
  }
};

} // namespace

PJRT_Client::PJRT_Client(int deviceCount, const Host &host) : host(host) {
  for (int id = 0; id < deviceCount; ++id) {
    deviceList.push_back(&devices.emplace_back(id));
    llvm::append_range(memoryList, devices.back().memoryList);
  }
}

llvm::Error PJRT_Client::findDevice(int64_t id, PJRT_Device *&device) {
  if (id < 0 || id >= devices.size())
    return fail(std::errc::invalid_argument, "there is no device {0} among {1}", id,
                devices.size());
  device = deviceList[id];
  return llvm::Error::success();
}

static llvm::Error create(PJRT_Client_Create_Args &args) {
  static const PlainHost plain;
  const Host *host = &plain;
  int64_t count = 1;
  for (const PJRT_NamedValue &option : llvm::ArrayRef(args.create_options, args.num_options)) {
    llvm::StringRef name(option.name, option.name_size);
    bool isInteger = option.type == PJRT_NamedValue_kInt64;
    if (isInteger && name == "device_count")
      count = option.int64_value;
    else if (isInteger && name == kHostOption)
      host = reinterpret_cast<const Host *>(option.int64_value);
    else
      return fail(std::errc::invalid_argument,
                  "cannot use the option '{0}'; expected the integer 'device_count'", name);
  }
  if (count < 1 || count > TENON_MAX_THREADS)
    return fail(std::errc::invalid_argument, "cannot have {0} devices; expected 1 to {1}", count,
                TENON_MAX_THREADS);
  args.client = new PJRT_Client(count, *host);
  return llvm::Error::success();
}

static llvm::Error assignDevices(PJRT_Client_DefaultDeviceAssignment_Args &args) {
  int64_t count = int64_t(args.num_replicas) * args.num_partitions;
  if (count < 1 || count > args.client->devices.size() || count > args.default_assignment_size)
    return fail(std::errc::invalid_argument, "cannot assign {0} of {1} devices to {2} places",
                count, args.client->devices.size(), args.default_assignment_size);
  std::iota(args.default_assignment, args.default_assignment + count, 0);
  return llvm::Error::success();
}

void tenon::pjrt::addClientEntries(PJRT_Api &api) {
  serve(api.PJRT_Client_Create, [](auto &args) { return create(args); });
  serve(api.PJRT_Client_Destroy, [](auto &args) { delete args.client; });
  // JAX and its libraries choose their lowerings by this name. Under any other they would have no
  // LAPACK, callbacks, donation, DLPack or FFI targets.
  serve(api.PJRT_Client_PlatformName, [](auto &args) {
    static const std::string platform = getDefaultPlatform();
    expose(platform, args.platform_name, args.platform_name_size);
  });
  serve(api.PJRT_Client_PlatformVersion, [](auto &args) {
    expose(llvm::StringRef("tenon " TENON_PJRT_VERSION), args.platform_version,
           args.platform_version_size);
  });
  serve(api.PJRT_Client_ProcessIndex, [](auto &args) { args.process_index = 0; });
  serve(api.PJRT_Client_Devices,
        [](auto &args) { expose(args.client->deviceList, args.devices, args.num_devices); });
  serve(api.PJRT_Client_AddressableDevices, [](auto &args) {
    expose(args.client->deviceList, args.addressable_devices, args.num_addressable_devices);
  });
  serve(api.PJRT_Client_AddressableMemories, [](auto &args) {
    expose(args.client->memoryList, args.addressable_memories, args.num_addressable_memories);
  });
  serve(api.PJRT_Client_LookupDevice,
        [](auto &args) { return args.client->findDevice(args.id, args.device); });
  serve(api.PJRT_Client_LookupAddressableDevice, [](auto &args) {
    return args.client->findDevice(args.local_hardware_id, args.addressable_device);
  });
  serve(api.PJRT_Client_DefaultDeviceAssignment, [](auto &args) { return assignDevices(args); });
}
