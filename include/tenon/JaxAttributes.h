// The attributes that JAX puts on StableHLO, beyond those of the specification.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace tenon {

// On a module: the numbers of devices.
inline constexpr llvm::StringLiteral kReplicasAttrName = "mhlo.num_replicas";
inline constexpr llvm::StringLiteral kPartitionsAttrName = "mhlo.num_partitions";

/// On an argument that JAX adds: the name of the platform index or of a symbolic dimension.
inline constexpr llvm::StringLiteral kGlobalConstantAttrName = "jax.global_constant";
/// On an argument that only orders effects.
inline constexpr llvm::StringLiteral kTokenAttrName = "jax.token";
/// On a donated argument: the position of the result that may take its memory.
inline constexpr llvm::StringLiteral kAliasedResultAttrName = "tf.aliasing_output";
/// On a donated argument for which the compiler is to find a result.
inline constexpr llvm::StringLiteral kDonorAttrName = "jax.buffer_donor";

// On an argument or a result: its sharding for Shardy and for GSPMD, its layout and its memory.
inline constexpr llvm::StringLiteral kShardyAttrName = "sdy.sharding";
inline constexpr llvm::StringLiteral kGspmdAttrName = "mhlo.sharding";
inline constexpr llvm::StringLiteral kLayoutModeAttrName = "mhlo.layout_mode";
inline constexpr llvm::StringLiteral kMemoryKindAttrName = "mhlo.memory_kind";

/// On a custom call: the dictionary that the specification calls `backend_config`.
inline constexpr llvm::StringLiteral kBackendConfigAttrName = "mhlo.backend_config";
/// On a custom call that stands for an op of MHLO: that op's attributes.
inline constexpr llvm::StringLiteral kMhloAttributesAttrName = "mhlo.attributes";

/// The targets of the custom calls that stand for Python callbacks.
inline constexpr const char *kCallbackTargets[] = {"xla_ffi_python_cpu_callback",
                                                   "xla_ffi_partitioned_python_cpu_callback"};

inline bool isCallbackTarget(llvm::StringRef name) {
  return llvm::is_contained(kCallbackTargets, name);
}

/// The dictionary of a custom call, under either name; or null.
inline mlir::DictionaryAttr getBackendConfig(mlir::Operation *call) {
  auto config = call->getAttrOfType<mlir::DictionaryAttr>("backend_config");
  return config ? config : call->getAttrOfType<mlir::DictionaryAttr>(kBackendConfigAttrName);
}

} // namespace tenon
