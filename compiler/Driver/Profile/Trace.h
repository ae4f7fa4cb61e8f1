#pragma once

#include "Driver/Profile/Timer.h"

namespace tenon {

/// The traced call in Chrome's trace-event format.
std::string formatTrace(const Probes &probes, const Timings &timings);

/// Says what the trace lacks, or is empty if it has every launch.
std::string describeCut(const Timings &timings);

} // namespace tenon
