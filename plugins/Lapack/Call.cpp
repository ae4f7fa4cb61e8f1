// What each routine takes and gives. This file is part of both libTenon and the kernels, so it
// uses nothing from the C++ runtime.

#include "Call.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <initializer_list>

using namespace tenon::lapack;

std::span<const Option> tenon::lapack::getOptions(Routine routine) {
  static constexpr Option syevd[] = {{"mode", &Options::mode, "NV"},
                                     {"uplo", &Options::uplo, "LU"}};
  static constexpr Option geev[] = {{"compute_left", &Options::computeLeft, "NV"},
                                    {"compute_right", &Options::computeRight, "NV"}};
  // Sorting needs a predicate, which a custom call has no way to give.
  static constexpr Option gees[] = {{"mode", &Options::mode, "NV"}, {"sort", &Options::sort, "N"}};
  static constexpr Option svd[] = {{"mode", &Options::mode, "ASN"}};
  static constexpr Option gehrd[] = {{"low", &Options::low, nullptr},
                                     {"high", &Options::high, nullptr}};
  static constexpr Option sytrd[] = {{"uplo", &Options::uplo, "LU"}};
  switch (routine) {
  case Routine::Syevd:
    return syevd;
  case Routine::Geev:
    return geev;
  case Routine::Gees:
    return gees;
  case Routine::Gesdd:
  case Routine::Gesvd:
    return svd;
  case Routine::Gehrd:
    return gehrd;
  case Routine::Sytrd:
    return sytrd;
  default:
    return {};
  }
}

bool Call::computes(size_t result) const {
  switch (routine) {
  case Routine::Geev: {
    size_t left = isComplex() ? 1 : 2;
    return !(result == left && options.computeLeft == 'N') &&
           !(result == left + 1 && options.computeRight == 'N');
  }
  case Routine::Gees:
    return result != 1 || options.mode != 'N';
  case Routine::Gesdd:
  case Routine::Gesvd:
    return (result != 2 && result != 3) || options.mode != 'N';
  default:
    return true;
  }
}

bool Call::updates(size_t result) const {
  return routine != Routine::Geev && routine != Routine::PerturbedGtsv && result < operands.size();
}

static const char *getName(XLA_FFI_DataType type) {
  switch (type) {
  case XLA_FFI_DataType_F32:
    return "f32";
  case XLA_FFI_DataType_F64:
    return "f64";
  case XLA_FFI_DataType_C64:
    return "complex<f32>";
  case XLA_FFI_DataType_C128:
    return "complex<f64>";
  default:
    return "i32";
  }
}

static bool agree(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

/// The length of the diagonal that is next to one of length `n`.
static int64_t getOffDiagonal(int64_t n) { return n > 0 ? n - 1 : n; }

namespace {
/// An expected array. `extents` follow the batch dimensions.
struct Expected {
  const char *name;
  XLA_FFI_DataType type;
  std::initializer_list<int64_t> extents;
};

class Checker {
public:
  Checker(const Call &call, Message &message) : call(call), message(message), element(call.type) {
    message.text[0] = '\0';
    bool isSingle = element == XLA_FFI_DataType_F32 || element == XLA_FFI_DataType_C64;
    real = isSingle ? XLA_FFI_DataType_F32 : XLA_FFI_DataType_F64;
    complex = isSingle ? XLA_FFI_DataType_C64 : XLA_FFI_DataType_C128;
  }

  bool check() {
    if (!findMatrix())
      return false;
    switch (call.routine) {
    case Routine::Syevd:
      return square() && results({{"vectors", element, {n, n}}, {"values", real, {n}}, info}) &&
             fits(call.options.mode == 'V' ? 2.0 * known(n) * known(n) : 0);
    case Routine::Geev:
      return square() && checkGeev() && fits();
    case Routine::Gees:
      return square() && checkGees() && fits();
    case Routine::Gesdd:
    case Routine::Gesvd:
      return checkSvd();
    case Routine::Gehrd:
      return square() && checkRange() &&
             results({{"a", element, {n, n}}, {"tau", element, {getOffDiagonal(n)}}, info}) &&
             fits();
    case Routine::Sytrd:
      return square() && checkSytrd() && fits();
    case Routine::Geqp3:
      return operands({{"a", element, {m, n}}, {"jpvt", integer, {n}}}) &&
             results({{"a", element, {m, n}}, {"jpvt", integer, {n}}, {"tau", element, {k}}}) &&
             fits(kPanel * known(n));
    case Routine::Gtsv:
    case Routine::PerturbedGtsv:
      return checkGtsv();
    }
    return false;
  }

private:
  bool checkGeev() {
    Expected left{"left", complex, {n, n}}, right{"right", complex, {n, n}};
    if (call.isComplex())
      return results({{"w", element, {n}}, left, right, info});
    return results({{"wr", element, {n}}, {"wi", element, {n}}, left, right, info});
  }

  bool checkGees() {
    Expected t{"t", element, {n, n}}, z{"z", element, {n, n}}, count{"count", integer, {}};
    if (call.isComplex())
      return results({t, z, {"w", element, {n}}, count, info});
    return results({t, z, {"wr", element, {n}}, {"wi", element, {n}}, count, info});
  }

  bool checkSvd() {
    bool isFull = call.options.mode == 'A';
    Expected a{"a", element, {m, n}};
    Expected u{"u", element, {m, isFull ? m : k}}, vt{"vt", element, {isFull ? n : k, n}};
    double square = known(k) * known(k);
    double workspace = std::max(5 * square, 2 * square + 2 * known(m) * known(n));
    if (isFull)
      workspace += kPanel * known(std::max(m, n));
    return operands({a}) && results({a, {"s", real, {k}}, u, vt, info}) &&
           fits(call.options.mode == 'N' ? 0 : workspace);
  }

  bool checkSytrd() {
    int64_t off = getOffDiagonal(n);
    return results({{"a", element, {n, n}},
                    {"d", real, {n}},
                    {"e", real, {off}},
                    {"tau", element, {off}},
                    info});
  }

  bool checkGtsv() {
    Expected dl{"dl", element, {m}}, d{"d", element, {m}}, du{"du", element, {m}};
    Expected b{"b", element, {m, n}};
    return operands({dl, d, du, b}) &&
           (call.routine == Routine::Gtsv ? results({dl, d, du, b, info}) : results({b}));
  }

  bool checkRange() {
    int32_t low = call.options.low, high = call.options.high;
    if (n == 0 ? low == 1 && high == 0 : 1 <= low && low <= high && (n == kUnknown || high <= n))
      return true;
    return report("expects 1 <= low <= high <= the order of the matrix, found low = %d, high = %d",
                  low, high);
  }

  bool findMatrix() {
    size_t count = call.isSolve() ? 4 : call.routine == Routine::Geqp3 ? 2 : 1;
    if (call.operands.size() != count)
      return report("expects %zu operand(s), found %zu", count, call.operands.size());
    std::span<const int64_t> shape = call.getMatrix().shape;
    if (shape.size() < 2)
      return report("expects matrices, of rank 2 or more, found rank %zu", shape.size());
    batch = shape.first(shape.size() - 2);
    m = shape[batch.size()];
    n = shape.back();
    k = std::min(m, n);
    return true;
  }

  bool square() {
    n = m == kUnknown ? n : m;
    return operands({{"a", element, {n, n}}});
  }

  bool operands(std::initializer_list<Expected> list) {
    for (size_t i = 0; i < list.size(); ++i)
      if (!match("operand", i, call.operands[i], list.begin()[i], /*anyShape=*/false))
        return false;
    return true;
  }

  bool results(std::initializer_list<Expected> list) {
    if (call.results.size() != list.size())
      return report("expects %zu result(s), found %zu", list.size(), call.results.size());
    for (size_t i = 0; i < list.size(); ++i)
      if (!match("result", i, call.results[i], list.begin()[i], !call.computes(i)))
        return false;
    return true;
  }

  bool match(const char *kind, size_t position, const Array &found, const Expected &expected,
             bool anyShape) {
    if (found.type != expected.type)
      return report("expects %s %zu (%s) to have elements of type %s", kind, position,
                    expected.name, getName(expected.type));
    std::span<const int64_t> shape = found.shape;
    if (anyShape || (shape.size() == batch.size() + expected.extents.size() &&
                     std::ranges::equal(shape.first(batch.size()), batch, agree) &&
                     std::ranges::equal(shape.subspan(batch.size()), expected.extents, agree)))
      return true;
    report("expects %s %zu (%s) to be tensor<", kind, position, expected.name);
    reportShape(batch);
    reportShape(expected.extents);
    report("%s>, found tensor<", getName(expected.type));
    reportShape(shape);
    return report("%s>", getName(found.type));
  }

  /// LAPACK counts in 32 bits, also when it sizes and divides its workspace. That holds a few
  /// panels of `k` rows, and at most `more` elements besides.
  bool fits(double more = 0) {
    double elements = std::max(known(m), 1.0) * std::max(known(n), 1.0);
    if (elements <= INT32_MAX && 4 * kPanel * (known(k) + kPanel) + more <= INT32_MAX)
      return true;
    return report("has a matrix that, with its workspace, is too large for LAPACK's 32-bit sizes");
  }

  static double known(int64_t extent) { return extent == kUnknown ? 0 : extent; }

  void reportShape(std::span<const int64_t> shape) {
    for (int64_t extent : shape)
      extent == kUnknown ? report("?x") : report("%lldx", static_cast<long long>(extent));
  }

  /// Appends to the message, and returns false.
  [[gnu::format(printf, 2, 3)]] bool report(const char *format, ...) {
    size_t length = strlen(message.text);
    va_list values;
    va_start(values, format);
    vsnprintf(message.text + length, sizeof message.text - length, format, values);
    va_end(values);
    return false;
  }

  /// The most columns that LAPACK puts in a panel.
  static constexpr double kPanel = 64;
  static constexpr XLA_FFI_DataType integer = XLA_FFI_DataType_S32;
  static constexpr Expected info{"info", integer, {}};

  const Call &call;
  Message &message;
  XLA_FFI_DataType element, real, complex;
  std::span<const int64_t> batch;
  /// The rows and the columns of the matrix, and the smaller of the two.
  int64_t m = 0, n = 0, k = 0;
};
} // namespace

bool tenon::lapack::checkArrays(const Call &call, Message &message) {
  return Checker(call, message).check();
}
