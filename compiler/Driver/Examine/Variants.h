#pragma once

#include "Base/Arrays/Array.h"

#include "tenon/Compiler.h"

#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// Makes the programs that verification compares, as bytecode.
class Variants {
public:
  /// A composite of the program.
  struct Site {
    std::string name;
    int32_t version;
    /// The leaves of its operands, without tokens.
    struct Operand {
      tenon_element element;
      /// May hold TENON_DYNAMIC.
      llvm::SmallVector<int64_t> shape;
      /// JAX passes the platform and each symbolic dimension as operands, which are not data.
      bool isGlobalConstant;
    };
    std::vector<Operand> operands;
    /// Why it cannot run alone, if it cannot.
    std::string obstacle;
  };

  /// The program is specialized, and the rules of `options` are applied to it.
  static llvm::Expected<Variants> read(llvm::MemoryBufferRef source, const CompileOptions &options,
                                       const CallingConvention &convention);
  Variants(Variants &&) noexcept;
  ~Variants();

  /// The entry's type, with tuples as their leaves and without tokens.
  std::string getSignature() const;

  /// Whether it has an `rng`, so that no two runs agree.
  bool drawsAnew() const;

  bool isSameAs(const Variants &other) const;

  /// Makes sites of the composites that `isWanted` accepts.
  std::vector<Site> findSites(llvm::function_ref<bool(llvm::StringRef, int32_t)> isWanted);

  /// The program with every composite decomposed, and a call of the Recorder before each site.
  llvm::Expected<std::string> makeReference() const;

  /// A program of one site, which keeps its constant operands and takes global constants from
  /// `sample`, if that has any arrays. With `decompose`, no composite is left.
  llvm::Expected<std::string> makeAlone(size_t site, llvm::ArrayRef<Array> sample,
                                        bool decompose) const;

private:
  struct State;
  explicit Variants(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// For example "composite my.gelu@1" or "custom call my_scale".
std::string describeNamedOp(llvm::StringRef name, std::optional<int32_t> version);

} // namespace tenon
