#pragma once

#include "Base/Support/Progress.h"

namespace tenon::cli {

/// Makes the signals that ask a process to end first remove its temporary files. Call it before
/// there are other threads. Returns the process's progress line, which they erase too.
ProgressLine &endCleanlyOnSignals();

} // namespace tenon::cli
