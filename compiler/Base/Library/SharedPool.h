#pragma once

#include "tenon/runtime.h"

namespace tenon {

/// The threads that every `Library` runs on, for those who call one through its ABI.
const tenon_executor *getSharedPool();

} // namespace tenon
