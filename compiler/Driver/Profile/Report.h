// docs/guide/diagnose.md describes the table and the trace.
#pragma once

#include "Driver/Profile/MachineLimits.h"
#include "Driver/Profile/Timer.h"

#include "llvm/Support/raw_ostream.h"

namespace tenon {

void printProfile(const Probes &probes, const Timings &timings, const MachineLimits &limits,
                  int32_t threads, llvm::raw_ostream &out);

/// The traced call in Chrome's trace-event format.
std::string formatTrace(const Probes &probes, const Timings &timings);

/// Says what the trace lacks, or is empty if it has every launch.
std::string describeCut(const Timings &timings);

} // namespace tenon
