#include "Driver/Examine/Comparison.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace tenon;

static double getDefaultTolerance(const Format &format) {
  int precision = APFloat::semanticsPrecision(*format.semantics);
  if (format.bits >= 32)
    return format.bits == 64 ? 1e-10 : 1e-4;
  // The narrowest types have room for only one rounding to differ.
  return format.bits == 16 ? std::ldexp(16, -precision) : std::ldexp(2, -precision);
}

static std::string formatNumber(double value, int digits) {
  return formatv("{0}", format("%.*g", digits, value));
}

static std::string describeElement(size_t position, ArrayRef<int64_t> shape, size_t index,
                                   StringRef found, StringRef expected) {
  SmallVector<int64_t> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    indices[axis] = index % shape[axis];
  std::string at = shape.empty() ? "" : formatv(" at [{0}]", iterator_range(indices)).str();
  return formatv("result {0}{1} is {2}; expected {3}", position, at, found, expected);
}

static std::vector<double> readFloats(const Array &array, const Format &format) {
  std::vector<double> values(array.size() * format.parts());
  for (auto [index, value] : enumerate(values))
    value = toDouble(APFloat(*format.semantics, array.getPart(format, index)));
  return values;
}

/// The size below which a value's error is taken to come from cancellation. The median, unlike the
/// largest, does not let one huge value, such as a mask's, hide errors in the others.
static double getTypicalMagnitude(ArrayRef<double> values) {
  std::vector<double> magnitudes;
  for (double value : values)
    if (std::isfinite(value) && value != 0)
      magnitudes.push_back(std::abs(value));
  if (magnitudes.empty())
    return 1;
  auto middle = magnitudes.begin() + (magnitudes.size() - 1) / 2;
  std::nth_element(magnitudes.begin(), middle, magnitudes.end());
  return *middle;
}

static double getError(double found, double expected, double scale) {
  if (found == expected || (std::isnan(found) && std::isnan(expected)))
    return 0;
  if (!std::isfinite(found) || !std::isfinite(expected))
    return INFINITY;
  return std::abs(found - expected) / scale;
}

void Comparison::keep(Difference difference) {
  if (difference.getSeverity() > worst.getSeverity())
    worst = std::move(difference);
}

void Comparison::addIntegers(size_t position, const Array &result, const Array &reference) {
  Format format(reference.element);
  sawNumber |= reference.size() != 0;
  for (size_t index : seq(reference.size())) {
    APInt found = result.getPart(format, index), expected = reference.getPart(format, index);
    if (found == expected)
      continue;
    bool isSigned = format.kind == Format::Signed;
    return keep(
        {.error = INFINITY,
         .place = describeElement(position, reference.shape, index, toString(found, 10, isSigned),
                                  toString(expected, 10, isSigned))});
  }
}

void Comparison::addFloats(size_t position, const Array &result, const Array &reference) {
  Format format(reference.element);
  std::vector<double> found = readFloats(result, format), expected = readFloats(reference, format);
  double typical = getTypicalMagnitude(expected), largest = 0;
  size_t at = 0;
  for (size_t index : seq(expected.size())) {
    sawNumber |= !std::isnan(expected[index]);
    double other = format.kind == Format::Complex ? expected[index ^ 1] : 0;
    double size = std::max(std::abs(expected[index]), std::isfinite(other) ? std::abs(other) : 0);
    double error = getError(found[index], expected[index], std::max(size, typical));
    if (error > largest)
      std::tie(largest, at) = std::pair(error, index);
  }
  auto formatElement = [&](ArrayRef<double> values) {
    int digits = format.bits == 64 ? 17 : 9;
    if (format.kind != Format::Complex)
      return formatNumber(values[at], digits);
    return formatNumber(values[at & ~1], digits) + (std::signbit(values[at | 1]) ? "" : "+") +
           formatNumber(values[at | 1], digits) + "j";
  };
  keep({largest, chosenTolerance.value_or(getDefaultTolerance(format)), /*isExact=*/false,
        largest == 0 ? ""
                     : describeElement(position, reference.shape, at / format.parts(),
                                       formatElement(found), formatElement(expected))});
}

void Comparison::add(ArrayRef<Array> results, ArrayRef<Array> references) {
  for (auto [position, result, reference] : enumerate(results, references)) {
    if (result.shape != reference.shape)
      fail(formatv("result {0} is {1}; expected {2}", position,
                   formatType(result.element, result.shape),
                   formatType(reference.element, reference.shape)));
    else if (Format(reference.element).semantics)
      addFloats(position, result, reference);
    else
      addIntegers(position, result, reference);
  }
}

void Comparison::fail(std::string why) {
  if (failure.empty())
    failure = std::move(why);
}

std::string Comparison::describe() const {
  if (!failure.empty())
    return failure;
  if (worst.isExact)
    return hasFailed() ? "integers differ: " + worst.place : "equal";
  std::string text = formatv("largest error {0}, tolerance {1}", formatNumber(worst.error, 2),
                             formatNumber(worst.tolerance, 2));
  return hasFailed() ? text + ": " + worst.place : text;
}

Verification::Check Comparison::toCheck(std::string subject, std::string method) const {
  using enum Verification::Verdict;
  Verification::Check check{hasFailed() ? Failed : Passed, std::move(subject), std::move(method),
                            describe()};
  if (failure.empty() && !worst.isExact) {
    check.tolerance = worst.tolerance;
    if (std::isfinite(worst.error))
      check.error = worst.error;
  }
  return check;
}
