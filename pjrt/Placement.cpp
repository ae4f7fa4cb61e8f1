// The fields are those of xla/pjrt/proto/compile_options.proto and xla/xla_data.proto.
#include "pjrt/Placement.h"

#include "llvm/ADT/Sequence.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

using namespace tenon::pjrt;
using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

namespace {
enum CompileOptionsField { kBuildOptions = 3, kOverrides = 7 };
enum BuildOptionsField { kNumReplicas = 4, kNumPartitions = 5, kDeviceAssignment = 9 };
enum AssignmentField { kReplicaCount = 1, kComputationCount = 2, kComputationDevices = 3 };
enum ComputationDeviceField { kReplicaDeviceIds = 1 };
} // namespace

static pbf_reader getMessage(pbf_reader message, int field) {
  return message.next(field, Wire::length_delimited) ? message.get_message() : pbf_reader();
}

static int64_t getCount(pbf_reader message, int field) {
  return message.next(field, Wire::varint) ? message.get_int64() : 1;
}

static std::string writeAssignment(llvm::ArrayRef<int64_t> devices) {
  std::string bytes;
  protozero::pbf_writer assignment(bytes);
  assignment.add_int32(kReplicaCount, 1);
  assignment.add_int32(kComputationCount, devices.size());
  for (const int64_t &id : devices)
    protozero::pbf_writer(assignment, kComputationDevices)
        .add_packed_int64(kReplicaDeviceIds, &id, &id + 1);
  return bytes;
}

llvm::Expected<Placement> Placement::read(llvm::StringRef options) try {
  pbf_reader build = getMessage({options.data(), options.size()}, kBuildOptions);
  int64_t replicas = getCount(build, kNumReplicas), partitions = getCount(build, kNumPartitions);
  if (replicas != 1 || partitions < 1 || partitions > TENON_MAX_THREADS)
    return fail(std::errc::not_supported,
                "cannot run {0} replicas of {1} partitions; expected 1 replica of at most {2}",
                replicas, partitions, TENON_MAX_THREADS);
  Extents devices;
  pbf_reader assignment = getMessage(build, kDeviceAssignment);
  while (assignment.next(kComputationDevices, Wire::length_delimited))
    for (pbf_reader ids = assignment.get_message();
         ids.next(kReplicaDeviceIds, Wire::length_delimited);)
      for (int64_t id : ids.get_packed_int64())
        devices.push_back(id);
  if (devices.empty())
    llvm::append_range(devices, llvm::seq(partitions));
  if (devices.size() != partitions)
    return fail(std::errc::invalid_argument, "{0} devices are assigned to {1} partitions",
                devices.size(), partitions);
  return Placement{devices, writeAssignment(devices),
                   pbf_reader(options.data(), options.size()).next(kOverrides)};
} catch (const protozero::exception &error) {
  return fail(std::errc::invalid_argument, "cannot read the compile options: {0}", error.what());
}
