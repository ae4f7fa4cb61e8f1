// The files that `--dump` writes.
#pragma once

#include "tenon/Options.h"

namespace tenon {

/// Does `checkIsNoInput` and `checkReplaceable` for each file that dumping the program `source` may
/// write.
llvm::Error checkDumpFolder(const CompileOptions &options, llvm::StringRef source);

} // namespace tenon
