// What each target's operands, attributes and results mean. Layouts say only how a routine would
// find its matrices in memory, so they play no part.
#include "Factor/Algorithms.h"
#include "Factor/Call.h"
#include "Shipped.h"

using namespace mlir;

namespace tenon::factor {
using enum dense::Routine;
using enum dense::Flag;

static dense::Index flagIf(bool condition, dense::Flag flag) { return condition ? flag : 0; }

/// LAPACK's `info`: the first step that failed, counted from 1, or else 0.
static Tensor getInfo(Tensor failed) {
  Tensor first = findFirst(failed);
  return select(first == failed.columns(), 0, first + 1);
}

static Tensor getCholeskyInfo(Tensor factor) { return getInfo(!(factor.diagonal().real() > 0)); }

static LogicalResult lowerPotrf(Call &call) {
  FailureOr<char> uplo = call.getLetter("uplo", "LU");
  if (failed(uplo))
    return failure();
  return call.replace("nn -> nn #", {Cholesky, flagIf(*uplo == 'L', kLower)},
                      [&](Tensors in) -> Tensors {
                        Tensor factor = factorCholesky(in[0], *uplo == 'L');
                        return {factor, getCholeskyInfo(factor)};
                      });
}

/// The specification leaves the other triangle and failure open. XLA gives zeros and NaNs.
static LogicalResult lowerCholesky(Call &call) {
  FailureOr<bool> lower = call.getFlag("lower");
  if (failed(lower))
    return failure();
  return call.replace("nn -> nn", {Cholesky, kAsXla | flagIf(*lower, kLower)},
                      [&](Tensors in) -> Tensors {
                        Tensor factor = factorCholesky(in[0], *lower), i = factor.rowIndex(),
                               j = factor.columnIndex();
                        return {select(getCholeskyInfo(factor) == 0,
                                       select(*lower ? i >= j : j >= i, factor, 0), NAN)};
                      });
}

static LogicalResult lowerGetrf(Call &call) {
  return call.replace("mn -> mn #k #", {LU}, [](Tensors in) -> Tensors {
    Factors lu = factorLU(in[0]);
    return {lu.packed, lu.steps + 1, getInfo(lu.packed.diagonal() == 0)};
  });
}

static LogicalResult lowerLuDecomposition(Call &call) {
  return call.replace("mn -> mn #k #m", {LU, kAsXla}, [](Tensors in) -> Tensors {
    Factors lu = factorLU(in[0]);
    return {lu.packed, lu.steps, getPermutation(lu)};
  });
}

static LogicalResult lowerGeqrf(Call &call) {
  return call.replace("mn -> mn k", {QR}, [](Tensors in) -> Tensors {
    Factors qr = factorQR(in[0]);
    return {qr.packed, qr.steps};
  });
}

static LogicalResult lowerOrgqr(Call &call) {
  return call.replace("mn t -> mn", {FormQ},
                      [](Tensors in) { return Tensors{formQ({in[0], in[1]})}; });
}

static LogicalResult lowerOrmqr(Call &call) {
  FailureOr<bool> left = call.getFlag("left"), adjoint = call.getFlag("transpose");
  if (failed(left) || failed(adjoint))
    return failure();
  Call::Kernel kernel{MultiplyByQ, flagIf(!*left, kFromRight) | flagIf(*adjoint, kTransposed)};
  return call.replace(*left ? "mp t mn -> mn" : "np t mn -> mn", kernel,
                      [&](Tensors in) -> Tensors {
                        Factors qr{in[0], in[1]};
                        return {*left ? multiplyByQ(qr, in[2], *adjoint)
                                      : multiplyByQ(qr, in[2].adjoint(), !*adjoint).adjoint()};
                      });
}

static LogicalResult lowerTrsm(Call &call) {
  FailureOr<char> side = call.getLetter("side", "LR"), uplo = call.getLetter("uplo", "LU");
  FailureOr<char> form = call.getLetter("trans_x", "NTC"), diag = call.getLetter("diag", "NU");
  if (failed(side) || failed(uplo) || failed(form) || failed(diag))
    return failure();
  bool left = *side == 'L';
  Call::Kernel kernel{Solve, flagIf(!left, kFromRight) | flagIf(*uplo == 'L', kLower) |
                                 flagIf(*form != 'N', kTransposed) |
                                 flagIf(*form == 'C', kConjugated) |
                                 flagIf(*diag == 'U', kUnitDiagonal)};
  return call.replace(left ? "mm mn -> mn" : "nn mn -> mn", kernel, [&](Tensors in) -> Tensors {
    // x a = b is a^T x^T = b^T.
    bool transposed = (*form != 'N') == left;
    Triangle a{{*form == 'C' ? in[0].conj() : in[0], transposed},
               /*lower=*/(*uplo == 'L') != transposed,
               /*unit=*/*diag == 'U'};
    return {left ? solve(a, in[1]) : solve(a, in[1].transpose()).transpose()};
  });
}

namespace {
using Lowering = LogicalResult (*)(Call &);

struct Routine {
  StringRef real, complex;
  Lowering lower;
};
} // namespace

static constexpr Routine kRoutines[] = {
    {"potrf", "potrf", lowerPotrf}, {"getrf", "getrf", lowerGetrf}, {"geqrf", "geqrf", lowerGeqrf},
    {"orgqr", "ungqr", lowerOrgqr}, {"ormqr", "unmqr", lowerOrmqr}, {"trsm", "trsm", lowerTrsm}};

/// The last two are how dispatch presents the ops of those names.
static constexpr std::pair<StringRef, Lowering> kTargetsOfAnyType[] = {
    {"LuDecomposition", lowerLuDecomposition},
    {"Qr", lowerGeqrf},
    {"ProductOfElementaryHouseholderReflectors", lowerOrgqr},
    {"stablehlo.cholesky", lowerCholesky},
    {"stablehlo.triangular_solve", lowerTrsm}};

/// The type that a LAPACK routine's first letter stands for.
static Type getElement(Builder &b, char prefix) {
  Type real = prefix == 's' || prefix == 'c' ? b.getF32Type() : b.getF64Type();
  return prefix == 's' || prefix == 'd' ? real : ComplexType::get(real);
}

static CustomCallHandler getHandler(Lowering lower, std::optional<char> prefix,
                                    std::optional<InstructionSet> instructions) {
  return [=](stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
    Call call(op, rewriter, prefix ? getElement(rewriter, *prefix) : Type(), instructions);
    return lower(call);
  };
}

} // namespace tenon::factor

LogicalResult tenon::registerFactorHandlers(TargetRegistry &registry,
                                            std::optional<InstructionSet> instructions) {
  using namespace factor;
  for (const Routine &routine : kRoutines)
    for (char prefix : {'s', 'd', 'c', 'z'}) {
      StringRef name = prefix == 's' || prefix == 'd' ? routine.real : routine.complex;
      if (failed(registry.addLowering(("lapack_" + Twine(prefix) + name + "_ffi").str(),
                                      getHandler(routine.lower, prefix, instructions))))
        return failure();
    }
  for (auto [name, lower] : kTargetsOfAnyType)
    if (failed(registry.addLowering(name, getHandler(lower, std::nullopt, instructions))))
      return failure();
  return success();
}
