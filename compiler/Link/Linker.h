#pragma once

#include "Link/MemoryFile.h"
#include "tenon/NativeKernel.h"

#include "llvm/ADT/ArrayRef.h"

namespace tenon {

/// Joins object files, kernels and the runtime into a shared library, and returns its bytes.
llvm::Expected<std::string> linkObjects(llvm::ArrayRef<MemoryFile> objects,
                                        llvm::ArrayRef<NativeKernel::Object> kernels);

} // namespace tenon
