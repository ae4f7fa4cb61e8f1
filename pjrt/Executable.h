#pragma once

#include "pjrt/Client.h"
#include "pjrt/Program.h"

#include <atomic>

struct PJRT_LoadedExecutable {
  std::shared_ptr<const tenon::pjrt::Program> program;
  std::vector<PJRT_Device *> devices;
  std::atomic<bool> isDeleted = false;
};
