#include "ArrayFormats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>
#include <cmath>

using namespace llvm;
using namespace tenon;
using namespace tenon::cli;

namespace {

std::optional<uint64_t> parseInteger(StringRef text, const Format &format) {
  if (format.kind == Format::Bool && text.equals_insensitive("true"))
    return 1;
  if (format.kind == Format::Bool && text.equals_insensitive("false"))
    return 0;
  text.consume_front("+");
  if (int64_t value = 0;
      format.kind == Format::Signed && !text.getAsInteger(10, value) && isIntN(format.bits, value))
    return value & maxUIntN(format.bits);
  if (uint64_t value = 0;
      format.kind != Format::Signed && !text.getAsInteger(10, value) && isUIntN(format.bits, value))
    return value;
  return std::nullopt;
}

/// Rounds to the nearest value. Refuses what the type has no nearest value for.
std::optional<uint64_t> parseReal(StringRef text, const fltSemantics &semantics) {
  // from_chars decides what a number is: APFloat alone would take "." and "1e".
  text.consume_front("+");
  double wide = 0;
  auto [end, status] = std::from_chars(text.begin(), text.end(), wide);
  // A number that is out of a double's range leaves `wide` at zero, and APFloat tells which way.
  if (status == std::errc::invalid_argument || end != text.end())
    return std::nullopt;
  if ((std::isnan(wide) && !APFloat::semanticsHasNaN(semantics)) ||
      (std::isinf(wide) && !APFloat::semanticsHasInf(semantics)) ||
      (wide < 0 && !APFloat::semanticsHasSignedRepr(semantics)) ||
      (wide == 0 && !APFloat::semanticsHasZero(semantics)))
    return std::nullopt;

  APFloat value = std::isnan(wide)   ? APFloat::getQNaN(semantics)
                  : std::isinf(wide) ? APFloat::getInf(semantics, wide < 0)
                                     : APFloat::getSmallest(semantics);
  if (std::isfinite(wide)) {
    // A type that has neither infinity nor NaN saturates, and reports no overflow.
    APFloat exact(APFloat::IEEEdouble());
    consumeError(exact.convertFromString(text, APFloat::rmNearestTiesToEven).takeError());
    if (!APFloat::semanticsHasNaN(semantics) &&
        std::abs(exact.convertToDouble()) > APFloat::getLargest(semantics).convertToDouble())
      return std::nullopt;
    auto rounded = expectedToOptional(value.convertFromString(text, APFloat::rmNearestTiesToEven));
    if (!rounded || *rounded & APFloat::opOverflow)
      return std::nullopt;
  }
  return value.bitcastToAPInt().getZExtValue();
}

/// The parts of `1.5-2j`, `3j` or `4`.
std::array<StringRef, 2> splitComplex(StringRef text) {
  if (!text.consume_back("j"))
    return {text, "0"};
  for (size_t at = text.size(); at-- > 1;)
    if ((text[at] == '+' || text[at] == '-') && toLower(text[at - 1]) != 'e')
      return {text.take_front(at), text.drop_front(at)};
  return {"0", text};
}

bool parseElement(StringRef text, const Format &format, Array &array, size_t index) {
  auto parts = format.kind == Format::Complex ? splitComplex(text) : std::array<StringRef, 2>{text};
  for (unsigned part = 0; part < format.parts(); ++part) {
    std::optional<uint64_t> bits =
        format.semantics ? parseReal(parts[part], *format.semantics) : parseInteger(text, format);
    if (!bits)
      return false;
    array.setPart(format, index * format.parts() + part, *bits);
  }
  return true;
}

/// Whether `text` has a number that is beyond the type's range, given that it is no value of it.
bool overflows(StringRef text, const Format &format) {
  if (!format.semantics) {
    StringRef digits = text.drop_front(text.starts_with("+") || text.starts_with("-"));
    return format.kind != Format::Bool && !digits.empty() && all_of(digits, isDigit);
  }
  auto parts = format.kind == Format::Complex ? splitComplex(text) : std::array<StringRef, 2>{text};
  return any_of(parts, [&](StringRef part) {
    double value = 0;
    return to_float(part, value) &&
           std::abs(value) > toDouble(APFloat::getLargest(*format.semantics));
  });
}

/// Takes the values out of a list as Python, NumPy, MATLAB or IREE would write it.
class ListReader {
public:
  ListReader(ArrayRef<int64_t> shape, bool isComplex) : isComplex(isComplex) {
    for (int64_t extent : reverse(shape))
      groupSizes.push_back(groupSizes.back() * extent);
  }

  /// With `joinParts`, `1 + 2j` is one value.
  Expected<std::vector<std::string>> read(StringRef list, bool joinParts) {
    std::vector<std::string> values;
    SmallVector<std::pair<char, size_t>> open;
    // The last thing read: a separator, a bracket, or 'v' for a value.
    char last = '[';
    while (!(list = list.ltrim()).empty()) {
      StringRef word = list.take_until([](char c) { return isSpace(c) || kMarks.contains(c); });
      char mark = word.empty() ? list.front() : 'v';
      list = list.drop_front(std::max<size_t>(word.size(), 1));
      if (mark == 'v') {
        if (joinParts && last == 'v' && continues(values.back(), word))
          values.back() += word;
        else
          values.push_back(word.str());
      } else if (mark == ',' || mark == ';') {
        if (!StringRef("v])}").contains(last))
          return createStringError(formatv("found no value before a '{0}'", mark));
      } else if (size_t kind = kOpeners.find(mark); kind != StringRef::npos) {
        open.emplace_back(kClosers[kind], values.size());
      } else if (open.empty() || open.back().first != mark) {
        return createStringError(formatv("found a '{0}' that closes nothing", mark));
      } else if (Error error = checkGroup(open.pop_back_val(), values.size())) {
        return error;
      }
      last = mark;
    }
    if (!open.empty())
      return createStringError(formatv("expected a '{0}' at the end", open.back().first));
    return values;
  }

private:
  static constexpr StringLiteral kMarks = ",;[({])}", kOpeners = "[({", kClosers = "])}";

  static bool continues(StringRef value, StringRef word) {
    auto isSign = [](char c) { return c == '+' || c == '-'; };
    bool isImaginary = word.ends_with("j") && splitComplex(word)[1].size() + 1 == word.size();
    return isSign(value.back()) ||
           (!value.ends_with("j") && isSign(word.front()) && (word.size() == 1 || isImaginary));
  }

  /// Brackets that contradict the shape mean that the values are in another order.
  Error checkGroup(std::pair<char, size_t> group, size_t end) const {
    size_t count = end - group.second;
    if (isComplex && group.first == ')' && count == 2)
      return createStringError("expected a complex number as 1+2j, and a list in square brackets");
    if (is_contained(groupSizes, count) && (count == 0 || group.second % count == 0))
      return Error::success();
    return createStringError(
        formatv("found {0} values in brackets, which do not fit the shape", count));
  }

  bool isComplex;
  /// The elements of the last axes.
  SmallVector<size_t> groupSizes = {1};
};

/// The shortest text that reads back as the same value.
std::string formatPart(const APInt &bits, const Format &format) {
  if (!format.semantics)
    return toString(bits, 10, format.kind == Format::Signed);
  double value = toDouble(APFloat(*format.semantics, bits));
  if (std::isnan(value))
    return "nan";
  char text[32];
  return {text, format.bits == 64 ? std::to_chars(text, std::end(text), value).ptr
                                  : std::to_chars(text, std::end(text), float(value)).ptr};
}

} // namespace

Expected<Array> cli::parseInlineArray(StringRef text) {
  auto [type, list] = text.split('=');
  StringRef rest = type.trim();
  if (rest.starts_with("tensor<") && rest.consume_back(">"))
    rest.consume_front("tensor<");
  SmallVector<int64_t> shape;
  for (int64_t extent = 0; !(rest = rest.trim()).empty() && isDigit(rest.front());
       shape.push_back(extent))
    if (rest.consumeInteger(10, extent) || !(rest = rest.ltrim()).consume_front("x"))
      return createStringError("'" + type + "' is not a type; expected one like 2x3xf32");
  std::optional<tenon_element> element = parseElementName(rest);
  if (!element)
    return createStringError("'" + rest + "' is not an element type; expected one like f32, " +
                             "i32, ui8, i1, bf16 or complex<f32>");
  Expected<Array> array = Array::allocate(*element, shape);
  if (!array)
    return array;

  Format format(*element);
  ListReader reader(shape, format.kind == Format::Complex);
  // In `1 -2j` only the count of the values tells one from two.
  Expected<std::vector<std::string>> read = reader.read(list, /*joinParts=*/false);
  if (format.kind == Format::Complex && (!read || read->size() != array->size() ||
                                         is_contained(*read, "+") || is_contained(*read, "-"))) {
    consumeError(read.takeError());
    read = reader.read(list, /*joinParts=*/true);
  }
  if (!read)
    return read.takeError();
  ArrayRef<std::string> values = *read;
  if (values.size() != array->size() && (values.size() != 1 || array->size() == 0))
    return createStringError(formatv("found {0} values; expected {1}, separated by commas, or one "
                                     "for all",
                                     values.size(), array->size()));
  for (auto [index, value] : enumerate(values))
    if (!parseElement(value, format, *array, index))
      return createStringError("'" + value + "' is not a value of type " + rest +
                               (overflows(value, format) ? ": it overflows" : ""));

  MutableArrayRef<char> bytes = array->bytes();
  size_t given = values.size() * getElementSize(*element);
  for (size_t at = given; at < bytes.size(); ++at)
    bytes[at] = bytes[at - given];
  return array;
}

void cli::printInlineArray(const Array &array, size_t limit, raw_ostream &out) {
  for (int64_t extent : array.shape)
    out << extent << 'x';
  out << getElementName(array.element) << '=';
  Format format(array.element);
  for (size_t i = 0; i < std::min(array.size(), limit); ++i) {
    out << (i ? "," : "") << formatPart(array.getPart(format, i * format.parts()), format);
    if (format.kind == Format::Complex) {
      std::string imaginary = formatPart(array.getPart(format, 2 * i + 1), format);
      out << (imaginary.starts_with('-') ? "" : "+") << imaginary << 'j';
    }
  }
  out << (array.size() > limit ? ",...\n" : "\n");
}
