#include "tenon/Verification.h"

#include "Base/Support/Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tenon;
using enum Verification::Verdict;

size_t Verification::count(Verdict verdict) const {
  return count_if(checks, [&](const Check &check) { return check.verdict == verdict; });
}

void tenon::printCheck(const Verification::Check &check, raw_ostream &out) {
  StringRef label = check.verdict == Passed ? "ok" : check.verdict == Failed ? "FAILED" : "skipped";
  out << formatv("{0,-9}{1}\n", label, makePrintable(check.subject));
  if (!check.method.empty())
    out.indent(9) << makePrintable(check.method) << "\n";
  out.indent(9) << makePrintable(check.outcome) << "\n";
}

void tenon::printSummary(const Verification &verification, raw_ostream &out) {
  if (!verification.hasClaimedComposites)
    out << "no composite is claimed, so none was checked alone\n";
  out << formatv("{0} passed, {1} failed, {2} skipped\n", verification.count(Passed),
                 verification.count(Failed), verification.count(Skipped));
}

void tenon::printVerification(const Verification &verification, raw_ostream &out) {
  for (const Verification::Check &check : verification.checks)
    printCheck(check, out);
  printSummary(verification, out);
}

static json::Value encodeCheck(const Verification::Check &check) {
  const auto &[verdict, subject, method, outcome, error, tolerance] = check;
  return json::Object{{"verdict", verdict == Passed   ? "passed"
                                  : verdict == Failed ? "failed"
                                                      : "skipped"},
                      {"subject", encodeText(subject)},
                      {"method", encodeUnlessEmpty(method)},
                      {"outcome", encodeText(outcome)},
                      {"error", error},
                      {"tolerance", tolerance}};
}

json::Value tenon::toJSON(const Verification &verification) {
  const auto &[checks, hasClaimedComposites, failure] = verification;
  return json::Object{{"checks", json::Array(map_range(checks, encodeCheck))},
                      {"passed", verification.count(Passed)},
                      {"failed", verification.count(Failed)},
                      {"skipped", verification.count(Skipped)},
                      {"has_claimed_composites", hasClaimedComposites},
                      {"failure", encodeUnlessEmpty(failure)}};
}
