// NumPy's .npy and .npz files.
#pragma once

#include "Base/Arrays/Array.h"

#include <functional>

namespace tenon {

bool isNpy(llvm::StringRef content);
/// NumPy saves the types of ml_dtypes as plain bytes. Those are read as `expected`, if it fits.
/// Where several types do, `doubt` gets a warning for the user.
llvm::Expected<Array> readNpy(llvm::StringRef content, std::optional<tenon_element> expected,
                              std::string *doubt = nullptr);
std::string writeNpy(const Array &array);

struct NpzMember {
  using Visit = llvm::function_ref<llvm::Error(llvm::StringRef)>;

  std::string name;
  /// Unpacks and checks the member, and passes its content on.
  std::function<llvm::Error(Visit)> read;
};

bool isNpz(llvm::StringRef content);
/// In stored order, without folders and what macOS adds to an archive. The members refer to
/// `content`.
llvm::Expected<std::vector<NpzMember>> listNpz(llvm::StringRef content);
llvm::Expected<std::string> writeNpz(llvm::ArrayRef<Array> arrays);

} // namespace tenon
