#pragma once

#include "Codegen/Processor.h"

#include "llvm/ADT/StringExtras.h"

namespace tenon {

/// Whether generated code may use the instruction set that LLVM calls `feature`.
inline bool hasFeature(const Processor &target, llvm::StringRef feature) {
  return llvm::is_contained(llvm::split(target.features, ','), ("+" + feature).str());
}

} // namespace tenon
