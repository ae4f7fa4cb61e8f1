// x86 takes six dependent instructions for a maximum of floats that keeps NaNs and signed zeros.
// Integers that are ordered as the floats are, with NaNs beyond all others, take one.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

class ExtremeKeys {
public:
  /// Nothing unless `op` finds the maximum or minimum of floats, and keys do that faster.
  static std::optional<ExtremeKeys> of(stablehlo::ReduceOp op, const Processor &target);

  mlir::Value encode(KernelBuilder &b, mlir::Value real) const;
  mlir::Value combine(KernelBuilder &b, mlir::Value x, mlir::Value y) const;
  mlir::Value decode(KernelBuilder &b, mlir::Value key) const;

private:
  ExtremeKeys(mlir::FloatType type, bool isMax) : type(type), isMax(isMax) {}

  /// What takes the NaNs of one sign around to the other end of the integers.
  int64_t getShift() const;

  mlir::FloatType type;
  bool isMax;
};

} // namespace tenon
