// A second key for a program, which stays the same when the lines of the user's script move.
#pragma once

#include "Driver/Cache/Key.h"

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// Text is its own script, and a large program would take too long to hash and too much room.
bool isWorthUnplacing(llvm::StringRef source);

/// Covers what `digestSource` does, but of the locations only the names of arguments.
Digest digestUnplaced(mlir::ModuleOp module, llvm::StringRef name,
                      const CallingConvention &convention);

/// Whether the outcome of compiling the source `name` would be stale with other locations.
bool quotesPlaces(const Library &library, const DispatchReport &report, llvm::StringRef name);

} // namespace tenon
