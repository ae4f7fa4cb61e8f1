// What `tenon verify` finds. docs/guide/diagnose.md describes the checks.
#pragma once

#include "tenon/Compiler.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace tenon {

struct Verification {
  enum class Verdict { Passed, Failed, Skipped };

  struct Check {
    Verdict verdict;
    /// Such as "the whole program", or "composite my.gelu@1 at model.mlir:3:8".
    std::string subject;
    /// Who computed it, and on which inputs. Empty if it was skipped.
    std::string method;
    /// How it compares with the reference, or why it was skipped.
    std::string outcome;
    /// Of the floating-point result that fares worst. Both are absent if no such result decides the
    /// verdict, and the error is also if it is not finite.
    std::optional<double> error, tolerance;
  };

  std::vector<Check> checks;
  bool hasClaimedComposites = false;
  /// The error if a check failed or none passed. Empty otherwise.
  std::string failure;

  size_t count(Verdict verdict) const;
};

struct VerifyOptions {
  GetInputs getInputs;
  /// The largest relative error to accept in a floating-point result. By default it depends on the
  /// element type. Integers and booleans must be equal.
  std::optional<double> tolerance;
  CallOptions call;
  /// If not null, is shown each check as soon as it is done.
  std::function<void(const Verification::Check &)> onCheck;
};

/// Compares each claimed composite, and then the whole program, with the plain decomposition at
/// -O0. An error means that no check ran. How the checks went is in `Verification::failure`.
llvm::Expected<Verification> verifyProgram(llvm::MemoryBufferRef source,
                                           const CompileOptions &options,
                                           const VerifyOptions &verify = {},
                                           const CallingConvention &convention = {});

/// The report of `tenon verify` is each check, and then the summary.
void printVerification(const Verification &verification, llvm::raw_ostream &out);
void printCheck(const Verification::Check &check, llvm::raw_ostream &out);
void printSummary(const Verification &verification, llvm::raw_ostream &out);

/// All of it, with keys in snake case.
llvm::json::Value toJSON(const Verification &verification);

} // namespace tenon
