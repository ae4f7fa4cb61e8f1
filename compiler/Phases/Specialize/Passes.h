#pragma once

#include "Phases/Specialize/Bind.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Phases/Specialize/Passes.h.inc"

struct SpecializeOptions {
  /// Empty for `main`, or else the only public function.
  std::string function;
  std::optional<unsigned> platformIndex;
  /// The size of each `?` in the entry's arguments, in order. If empty, they stay.
  llvm::SmallVector<int64_t> extents;
  /// False for a program that Tenon wrote, which may hold what rules made.
  bool checkDialects = true;
  BindOptions bind;
};

} // namespace tenon
