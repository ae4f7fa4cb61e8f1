#pragma once

#include "Base/Support/MemoryFile.h"
#include "Codegen/Link/Link.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace tenon {

std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Processor &target, bool optimize);

/// Optimises `module` and compiles it to an object file.
llvm::Expected<MemoryFile> compileToObject(llvm::Module &module, const Processor &target,
                                           const LinkOptions &options);

} // namespace tenon
