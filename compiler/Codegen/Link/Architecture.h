// What linking takes from the target's architecture.
#pragma once

#include "Codegen/Processor.h"
#include "runtime/embedded.h"
#include "tenon/NativeKernel.h"

namespace tenon {

/// As in an ELF header.
uint16_t getElfMachine(const Processor &target);

const tenon_system_files &getSystemFiles(const Processor &target);

/// The archive of runtime/, which the entry's code calls.
llvm::StringRef getRuntimeArchive(const Processor &target);

/// What `tenon_image::features` is for code that was compiled for `target`.
uint64_t getFeatureBits(const Processor &target);

/// The part of a kernel's code that is for `target`, as an object file or an archive.
llvm::Expected<std::string> selectCode(const NativeKernel::Object &kernel, const Processor &target);

} // namespace tenon
