#pragma once

#include "Codegen/Link/Constant.h"
#include "runtime/weights.h"

namespace tenon {

/// What a library holds in order to know its side file.
struct SideFileSummary {
  static SideFileSummary make(const ConstantPool &constants);

  void write(const ConstantPool &constants, llvm::raw_ostream &out) const;

  tenon_weights_header header = {};
  tenon_checksum checksum = {};
};

} // namespace tenon
