// The devices' runtime around programs that are written by hand, so that ThreadSanitizer sees both.
#include "runtime/devices/team.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <thread>

namespace {

constexpr int32_t kDevices = 4, kRounds = 200;
using Vector = std::array<int64_t, kDevices>;

/// Small and large messages take different ways.
const char *passOn(const tenon_frame *frame, int64_t &value, bool isLarge) {
  const tenon_transport &transport = *frame->device->transport;
  std::vector<int64_t> out(isLarge ? 2000 : 1, value), in(out.size());
  size_t bytes = out.size() * sizeof value;
  tenon_message to{(transport.rank + 1) % kDevices, TENON_CHANNEL_FIRST_SEND, out.data(), bytes};
  tenon_message from{(transport.rank + kDevices - 1) % kDevices, to.channel, in.data(), bytes};
  const char *complaint = transport.exchange(transport.self, &to, 1, &from, 1, frame->cancel);
  value = in.back();
  return complaint;
}

/// Every device ends with the argument reversed. One whose element is negative fails at once.
tenon_status reverse(const void *const *arguments, void *const *results, tenon_frame *frame) {
  int32_t rank = frame->device->transport->rank;
  int64_t value = static_cast<const int64_t *>(arguments[0])[rank];
  if (value < 0)
    return tenon_fail(frame->context, TENON_CHECK_FAILED, "negative");
  for (int32_t round = 0; round < kRounds; ++round) {
    int32_t origin = (rank + kRounds - round) % kDevices;
    static_cast<int64_t *>(results[0])[kDevices - 1 - origin] = value;
    if (const char *complaint = passOn(frame, value, round % 3 == 0))
      return tenon_fail(frame->context, TENON_TRANSFER_FAILED, "%s", complaint);
  }
  return TENON_OK;
}

constexpr tenon_node kSizes[] = {{TENON_NODE_CONSTANT, 0}, {TENON_NODE_CONSTANT, sizeof(Vector)}};
constexpr int64_t kResultNode = 1;
constexpr int32_t kDonor = 0;
constexpr tenon_type kType = {TENON_I64};
constexpr tenon_program kProgram = {.function = {.argument_count = 1,
                                                 .result_count = 1,
                                                 .arguments = &kType,
                                                 .results = &kType,
                                                 .donors = &kDonor,
                                                 .device_count = kDevices},
                                    .entry = reverse,
                                    .nodes = kSizes,
                                    .result_bytes_nodes = &kResultNode,
                                    .argument_bytes_nodes = &kResultNode};

struct Caller {
  tenon_status reverseInPlace(const tenon_program &program = kProgram) {
    context.workspace = workspace;
    EXPECT_EQ(tenon_prepare_devices(&program.function, &context, nullptr, nullptr,
                                    &context.workspace_bytes),
              TENON_OK);
    EXPECT_LE(context.workspace_bytes, sizeof workspace);
    void *buffer = x.data();
    return tenon_call_devices(&program.function, &context, nullptr, &buffer, &buffer);
  }

  Vector x = {1, 2, 3, 4};
  tenon_context context = {};
  alignas(TENON_WORKSPACE_ALIGNMENT) char workspace[8192];
};

template <typename Task>
int32_t runTeam(Task task) {
  return tenon_run_team(
      kDevices,
      [](void *closure, tenon_device *device) { (*static_cast<Task *>(closure))(*device); }, &task);
}

TEST(Devices, UpdateADonatedArgumentOnlyOnceAllHaveReadIt) {
  Caller caller;
  ASSERT_EQ(caller.reverseInPlace(), TENON_OK) << caller.context.error;
  EXPECT_EQ(caller.x, (Vector{4, 3, 2, 1}));
}

TEST(Devices, ReportTheFirstFailure) {
  for (int32_t round = 0; round < 40; ++round) {
    Caller caller;
    caller.x[round % kDevices] = -1;
    ASSERT_EQ(caller.reverseInPlace(), TENON_CHECK_FAILED);
    ASSERT_EQ(caller.context.error,
              "negative (on device " + std::to_string(round % kDevices) + ")");
  }
}

// In these, the transport between threads stands in for one between machines.
TEST(Ranks, AllGetTheResults) {
  EXPECT_EQ(runTeam([](tenon_device &device) {
              Caller caller;
              caller.context.transport = device.transport;
              EXPECT_EQ(caller.reverseInPlace(), TENON_OK) << caller.context.error;
              EXPECT_EQ(caller.x, (Vector{4, 3, 2, 1}));
            }),
            -1);
}

TEST(Ranks, AllFailIfOneHasAnotherProgram) {
  std::atomic<int> noticed = 0;
  runTeam([&](tenon_device &device) {
    tenon_program program = kProgram;
    program.fingerprint = device.transport->rank == 2;
    Caller caller;
    caller.context.transport = device.transport;
    EXPECT_EQ(caller.reverseInPlace(program), TENON_TRANSFER_FAILED);
    noticed += std::string(caller.context.error).find("different programs") != std::string::npos;
  });
  EXPECT_GT(noticed, 0);
}

TEST(Ranks, MustBeAsManyAsTheDevices) {
  tenon_transport transport = {.rank_count = 3};
  tenon_context context = {.transport = &transport};
  EXPECT_EQ(tenon_call_devices(&kProgram.function, &context, nullptr, nullptr, nullptr),
            TENON_BAD_CONTEXT);
  EXPECT_STREQ(context.error,
               "the program is for 4 devices, and needs a rank for each, but the job has 3");
}

TEST(Team, RunsErrandsOnTheCallersThread) {
  std::vector<std::thread::id> runners;
  runTeam([&](tenon_device &device) {
    auto record = [](void *list) {
      static_cast<decltype(runners) *>(list)->push_back(std::this_thread::get_id());
    };
    for (int32_t round = 0; round < kRounds && device.run_on_caller; ++round)
      device.run_on_caller(device.transport->self, record, &runners);
  });
  EXPECT_EQ(runners, std::vector(size_t(kDevices - 1) * kRounds, std::this_thread::get_id()));
}

TEST(Team, NoticesALargeMessageThatNobodyTakes) {
  runTeam([](tenon_device &device) {
    const tenon_transport &transport = *device.transport;
    std::vector<char> bytes(1 << 20);
    tenon_message message = {3, 0, bytes.data(), bytes.size()};
    if (transport.rank == 1)
      EXPECT_STREQ(transport.exchange(transport.self, &message, 1, nullptr, 0, nullptr),
                   "device 3 will never take its part, for all devices are waiting or have ended");
  });
}

TEST(Team, RefusesAMessageOfAnotherSize) {
  runTeam([](tenon_device &device) {
    const tenon_transport &transport = *device.transport;
    int64_t value = 0;
    tenon_message message = {1 - transport.rank, 0, &value, sizeof value >> transport.rank};
    if (transport.rank == 0)
      EXPECT_EQ(transport.post(transport.self, &message), nullptr);
    if (transport.rank == 1)
      EXPECT_STREQ(transport.exchange(transport.self, nullptr, 0, &message, 1, nullptr),
                   "device 0 sent 8 bytes, expected 4");
  });
}

} // namespace
