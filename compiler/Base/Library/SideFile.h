// What libTenon knows of the file in runtime/weights.h.
#pragma once

#include "Codegen/Link/Constant.h"
#include "runtime/weights.h"

namespace tenon {

struct LoadedImage;

/// What a library holds in order to know its side file.
struct SideFileSummary {
  static SideFileSummary make(const ConstantPool &constants);

  void write(const ConstantPool &constants, llvm::raw_ostream &out) const;

  tenon_weights_header header = {};
  tenon_checksum checksum = {};
};

bool isSideFile(llvm::StringRef start);

/// Has the library check its side file and take a private copy. If an equal one has done so with
/// that very file, that one is returned instead, so that a library's functions share their weights.
llvm::Expected<std::shared_ptr<const LoadedImage>> loadSideFile(LoadedImage image,
                                                                const std::string &path);

} // namespace tenon
