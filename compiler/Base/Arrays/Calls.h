// The arrays around a call that Tenon makes itself.
#pragma once

#include "Base/Arrays/Array.h"

namespace tenon {

/// The same on every run. It is an error if a type has a `?`.
llvm::Expected<std::vector<Array>> makeRandomArguments(llvm::ArrayRef<tenon_type> types);

llvm::Expected<std::vector<Array>> copyArrays(llvm::ArrayRef<Argument> arrays);

/// Where a call writes.
struct CallResults {
  /// Checks the arguments, and that there is room for the results and the workspace together.
  static llvm::Expected<CallResults>
  allocate(const Library &library, llvm::ArrayRef<Argument> arguments, const CallOptions &options);

  std::vector<Array> arrays;
  /// Their data, as `Library::call` takes it.
  llvm::SmallVector<void *> buffers;
  size_t workspaceBytes = 0;
};

/// Makes `error`, if it is one, start with the name of a file.
llvm::Error about(const llvm::Twine &file, llvm::Error error);

} // namespace tenon
