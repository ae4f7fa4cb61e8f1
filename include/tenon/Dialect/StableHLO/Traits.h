// What the generated op classes are made from. Include tenon/Dialect/StableHLO.h instead.
#pragma once

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace tenon::stablehlo {

class Checker;
class Inferred;

/// How closely the element types of two compatible tensors agree.
enum class Match : uint8_t {
  Exact,
  Baseline, ///< Quantized elements may differ in scales and zero points.
  Shape,    ///< Elements are not compared.
};

/// Whether the types can describe the same value: `?` stands for any extent within its bound, and
/// encodings are otherwise ignored.
bool areCompatible(mlir::Type lhs, mlir::Type rhs, Match match = Match::Exact);
bool areCompatible(mlir::TypeRange lhs, mlir::TypeRange rhs, Match match = Match::Exact);

namespace detail {
enum ElementKind : uint8_t {
  kBool = 1,
  kSigned = 2,
  kUnsigned = 4,
  kFloat = 8,
  kComplex = 16,
  kQuantized = 32,
  kPerAxis = 64,
  kIndex = 128,
};

/// `kinds` is a set of ElementKind; a negative `rank` allows any.
bool isTensorOf(mlir::Type type, unsigned kinds, int64_t rank);
/// The same, or an unranked tensor of these kinds.
bool isAnyTensorOf(mlir::Type type, unsigned kinds);
bool isValueType(mlir::Type type);
/// Whether no type is an unranked tensor, which only CHLO's ops and custom calls may have.
bool areRanked(mlir::TypeRange types);
mlir::LogicalResult verifyWellFormedTensors(mlir::Operation *op);
mlir::LogicalResult verifyInferredTypes(mlir::Operation *op);
mlir::Speculation::Speculatability speculatabilityByExtents(mlir::Operation *op);
} // namespace detail

/// Marks most of the ops for which isElementOp holds.
template <typename Op>
struct ElementOp : mlir::OpTrait::TraitBase<Op, ElementOp> {};

/// Sizes do not overflow, and encodings and quantization parameters fit their tensors.
template <typename Op>
struct WellFormedTensors : mlir::OpTrait::TraitBase<Op, WellFormedTensors> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return detail::verifyWellFormedTensors(op);
  }
};

/// Checks inference ahead of the op's own verifier, which may then rely on it.
template <typename Op>
struct MatchesInferredTypes : mlir::OpTrait::TraitBase<Op, MatchesInferredTypes> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return detail::verifyInferredTypes(op);
  }
};

/// Extents that disagree at run time are undefined behaviour, so an op can be speculated only if
/// its types show that they agree.
template <typename Op>
struct SpeculatableIfExtentsKnown : mlir::OpTrait::TraitBase<Op, SpeculatableIfExtentsKnown> {
  mlir::Speculation::Speculatability getSpeculatability() {
    return detail::speculatabilityByExtents(this->getOperation());
  }
};

} // namespace tenon::stablehlo
