#pragma once

#include "Base/Arrays/Array.h"
#include "tenon/Verification.h"

namespace tenon {

/// The worst difference between results and their references, over any number of calls.
class Comparison {
public:
  explicit Comparison(std::optional<double> tolerance) : chosenTolerance(tolerance) {}

  void add(llvm::ArrayRef<Array> results, llvm::ArrayRef<Array> references);
  /// Records a call that gave no results where the reference did.
  void fail(std::string why);

  bool hasFailed() const { return !failure.empty() || worst.error > worst.tolerance; }
  /// False if no reference held a number, so that agreeing shows nothing.
  bool hasEvidence() const { return sawNumber; }
  Verification::Check toCheck(std::string subject, std::string method) const;

private:
  struct Difference {
    double error = 0, tolerance = 0;
    bool isExact = true;
    /// The element, and its two values.
    std::string place;

    /// Orders differences of results with different tolerances.
    auto getSeverity() const {
      return std::tuple(error > tolerance, error == 0 ? 0 : error / tolerance, error, tolerance);
    }
  };

  void addIntegers(size_t position, const Array &result, const Array &reference);
  void addFloats(size_t position, const Array &result, const Array &reference);
  std::string describe() const;
  void keep(Difference difference);

  std::optional<double> chosenTolerance;
  Difference worst;
  std::string failure;
  bool sawNumber = false;
};

} // namespace tenon
