// Recognising and loading the file in runtime/weights.h.
#pragma once

#include "runtime/weights.h"

#include "llvm/Support/Error.h"

namespace tenon {

struct LoadedImage;

constexpr size_t kIdentityBytes = sizeof(tenon_weights_header::identity);

bool isSideFile(llvm::StringRef start);

/// Has the library check its side file and take a private copy. If an equal one has done so with
/// that very file, that one is returned instead, so that a library's functions share their weights.
llvm::Expected<std::shared_ptr<const LoadedImage>> loadSideFile(LoadedImage image,
                                                                const std::string &path);

} // namespace tenon
