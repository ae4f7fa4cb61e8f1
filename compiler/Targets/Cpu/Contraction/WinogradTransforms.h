#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon::contraction {

/// Winograd's three transforms, on vectors of f32, for squares of output with a side of 2 or 4.
class Transforms {
public:
  static constexpr int64_t kTaps = 3;
  using Reader = llvm::function_ref<mlir::Value(int64_t y, int64_t x)>;
  using Writer = llvm::function_ref<void(int64_t y, int64_t x, mlir::Value)>;

  Transforms(KernelBuilder &b, int64_t side) : b(b), side(side) {}

  /// These two give a patch, whose side is `side + 2`.
  void filter(Reader taps, Writer write) const;
  void input(Reader patch, Writer write) const;
  void output(Reader patch, Writer write) const;

private:
  KernelBuilder &b;
  int64_t side;
};

} // namespace tenon::contraction
