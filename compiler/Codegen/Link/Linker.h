#pragma once

#include "Base/Support/MemoryFile.h"
#include "Codegen/Link/Constant.h"
#include "Codegen/Processor.h"
#include "tenon/NativeKernel.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// Joins object files, kernels and the runtime into a shared library, or into one object file for a
/// static library, and returns its bytes.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkObjects(llvm::ArrayRef<MemoryFile> objects, llvm::ArrayRef<NativeKernel::Object> kernels,
            llvm::ArrayRef<llvm::StringRef> runtime, const ConstantPool &constants,
            const Processor &target, bool isStatic, llvm::StringRef identity);

} // namespace tenon
