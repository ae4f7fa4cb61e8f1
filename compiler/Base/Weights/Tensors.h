// The tensors that arguments can be bound to, wherever they are kept.
#pragma once

#include "Base/Arrays/Array.h"
#include "tenon/Options.h"

namespace tenon {

/// A dense row-major array, which may not be aligned.
struct TensorData {
  static TensorData own(Array array);

  tenon_element element;
  llvm::SmallVector<int64_t> shape;
  llvm::ArrayRef<char> bytes;
  /// Keeps `bytes` alive. Null if they are the caller's.
  std::shared_ptr<const void> owner;
  /// A warning for the user, or empty.
  std::string doubt;
};

struct NamedTensor {
  std::string name;
  /// Empty for the caller's array.
  llvm::StringRef file;
  /// Only a tensor that is bound is read. The element is what the program expects, for a format
  /// that may not record it.
  std::function<llvm::Expected<TensorData>(tenon_element)> read;

  /// For example "'a.b' of model.safetensors".
  std::string describe() const;
};

/// The result refers to `files` and `arrays`.
llvm::Expected<std::vector<NamedTensor>> listTensors(llvm::ArrayRef<std::string> files,
                                                     llvm::ArrayRef<Weight> arrays);

bool isSafetensors(llvm::StringRef content);
/// Checks the whole layout, and leaves `NamedTensor::file` empty.
llvm::Expected<std::vector<NamedTensor>>
listSafetensors(const std::shared_ptr<llvm::MemoryBuffer> &file);

} // namespace tenon
