#pragma once

#include "Base/Arrays/Array.h"

#include "tenon/NativeKernel.h"

namespace tenon {

/// A native kernel that keeps copies of its operands, so that it sees into loops and branches.
class Recorder {
public:
  /// The custom call that it serves. Its only attribute is the number of a site, as an i64.
  static constexpr llvm::StringLiteral kTarget = "tenon.verify.record";

  struct Site {
    /// The arrays of each visit that was kept: the early ones, and then ever fewer.
    std::vector<std::vector<Array>> samples;
    size_t visits = 0;
  };

  /// `elements[i]` has the element of each operand at site i.
  explicit Recorder(std::vector<std::vector<tenon_element>> elements)
      : elements(std::move(elements)), sites(this->elements.size()) {}

  /// Valid while this recorder is.
  NativeKernelSpec getKernel();

  const Site &operator[](size_t site) const { return sites[site]; }

private:
  struct Handler;
  void record(size_t site, llvm::ArrayRef<Argument> operands);

  std::vector<std::vector<tenon_element>> elements;
  std::vector<Site> sites;
  size_t bytesKept = 0;
};

} // namespace tenon
