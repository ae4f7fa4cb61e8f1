// Which tensor each argument takes, by the rules in docs/guide/weights.md.
#pragma once

#include "Base/Weights/Tensors.h"

namespace tenon {

struct Parameter {
  /// Such as "weights.a.0". Empty if the program has only its position.
  std::string name;
  /// Among the arrays that callers pass.
  size_t position = 0;
  bool isUsed = true;

  /// For example "'weights.a.0'" or "argument 2".
  std::string describe() const;
};

struct Match {
  /// Whether the parameter leaves the signature.
  bool isBound = false;
  /// Null for an unused parameter that leaves with its group.
  const NamedTensor *tensor = nullptr;
};

/// The N of arr_N, which is what `numpy.savez` calls a positional array.
std::optional<llvm::StringRef> getPosition(llvm::StringRef name);

/// One for each parameter. Refuses ambiguity, and a group that is partly bound or gathered from
/// several places.
llvm::Expected<std::vector<Match>> matchTensors(llvm::ArrayRef<Parameter> parameters,
                                                llvm::ArrayRef<NamedTensor> tensors,
                                                bool mayBindNothing = false);

} // namespace tenon
