// An output replaces no input, and under a name that the user did not give, only what Tenon wrote.
#pragma once

#include "Base/Support/Files.h"
#include "tenon/Options.h"

namespace tenon {

/// The files that `options` name. Some may be only names in messages.
std::vector<std::string> listInputs(const CompileOptions &options);

/// Fails if `output` is one of `inputs`, by any path.
llvm::Error checkIsNoInput(llvm::StringRef output, llvm::ArrayRef<std::string> inputs);

/// Fails if there is something at `path` but an empty file or one that `mayGo` accepts. `what` is
/// such as "a header that Tenon wrote".
llvm::Error checkReplaceable(llvm::StringRef path, const llvm::Twine &what,
                             llvm::function_ref<bool(llvm::StringRef contents)> mayGo);

/// Whether Tenon wrote this ELF file or archive, or it is cut short and so of no use to anybody.
bool isOwnCode(llvm::StringRef bytes);

/// Fails if results or text at `output` would replace an input, native code or a side file.
llvm::Error checkDataOutput(llvm::StringRef output, llvm::ArrayRef<std::string> inputs);

} // namespace tenon
