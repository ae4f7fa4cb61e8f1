#pragma once

#include "Driver/Profile/Timer.h"
#include "tenon/Profile.h"

namespace tenon {

/// One for each routine and all its sites, the slowest first.
std::vector<Profile::Row> makeRows(const Probes &probes, const Timings &timings,
                                   const Profile::Machine &machine);

} // namespace tenon
