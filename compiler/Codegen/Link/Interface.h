#pragma once

#include "tenon/Library.h"

namespace tenon {

/// How one function of a library is called.
struct FunctionInterface {
  struct Tensor {
    tenon_element element;
    /// As in `tenon_type`.
    std::vector<int64_t> extents;
    std::vector<std::string> formulas;

    /// For example "f32[s0, 64]".
    std::string str() const;
  };

  static FunctionInterface read(const tenon_function &function);

  /// The value of `tenon_function::signature_hash`. Every release must give the same, so that a
  /// program goes on working with a library that is compiled again.
  uint64_t hash() const;

  std::string name;
  std::vector<Tensor> arguments, results;
  std::vector<std::string> argumentNames;
  std::vector<int32_t> donors;
};

/// What a library's header says.
struct LibraryInterface {
  static LibraryInterface read(const Library &library);

  std::string cpu;
  /// The name of the side file, or empty.
  std::string weightsFile;
  std::vector<FunctionInterface> functions;
  /// A hash of the code and the constants, which is also a shared library's build id.
  std::string identity;
};

} // namespace tenon
