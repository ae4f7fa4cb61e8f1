// MLIR's parser recurses, allocates and computes as far as a text asks it to. This goes through the
// same tokens first, in linear time, and finds what asks too much.

#include "Base/Support/Limits.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/Translate/Passes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tenon;

namespace {

/// MLIR reads a number, and a shape, in quadratic time.
constexpr size_t kMaxWordLength = 1000;
constexpr uint32_t kMaxAlignment = 1 << 16;

/// The builtin attributes and types that no StableHLO program has a use for.
constexpr StringLiteral kForeignBuiltins[] = {"affine_map", "affine_set", "distinct",
                                              "sparse",     "strided",    "vector"};

bool isWordCharacter(char c) { return isAlnum(c) || c == '_' || c == '$' || c == '.'; }

/// The length of the string that `text` starts with, quotes included.
size_t measureString(StringRef text) {
  for (size_t at = 0; (at = text.find('"', at + 1)) != StringRef::npos;) {
    size_t backslashes = at - 1 - text.find_last_not_of('\\', at);
    if (backslashes % 2 == 0)
      return at + 1;
  }
  return text.size();
}

/// The length of the token, or the comment, that `text` starts with. A word is a keyword, a number
/// or a shape such as `2x3xf32`.
size_t measureToken(StringRef text) {
  auto span = [&](function_ref<bool(char)> belongs) {
    return 1 + text.drop_front().take_while(belongs).size();
  };
  switch (text.front()) {
  case '"':
    return measureString(text);
  case '/':
    return text.starts_with("//") ? span([](char c) { return c != '\n' && c != '\r'; }) : 1;
  case '-':
    return text.starts_with("->") ? 2 : 1;
  case '{':
    return text.starts_with("{-#") ? 3 : 1;
  case '@':
    return span(isWordCharacter);
  case '#':
  case '!':
  case '%':
  case '^':
    if (text.size() > 1 && isDigit(text[1]))
      return span(isDigit);
    return span([](char c) { return isWordCharacter(c) || c == '-'; });
  default:
    return isWordCharacter(text.front()) ? span(isWordCharacter) : 1;
  }
}

/// Whether `word` is an integer type of no bits or too many, or a shape that ends in one.
bool hasBadWidth(StringRef word) {
  StringRef before = word.rtrim("0123456789"), digits = word.drop_front(before.size());
  if (digits.empty() || !before.consume_back("i"))
    return false;
  before = before.rtrim("su");
  unsigned width = 0;
  return (before.empty() || isDigit(before.front()) || before.front() == 'x') &&
         (!to_integer(digits, width, 10) || width == 0 || width > kMaxIntegerBits);
}

/// The number of elements of the type that `text` starts with, if that is plainly a static tensor.
std::optional<uint64_t> countElements(StringRef text) {
  if (!text.consume_front("tensor<"))
    return std::nullopt;
  uint64_t count = 1;
  for (uint64_t size = 0; !text.consumeInteger(10, size); count = SaturatingMultiply(count, size))
    if (!text.consume_front("x"))
      return std::nullopt;
  return !text.empty() && isAlpha(text.front()) ? std::optional(count) : std::nullopt;
}

class Scanner {
public:
  explicit Scanner(StringRef text) : text(text) {}

  std::optional<Excess> scan() {
    for (StringRef rest = text; !excess && !(rest = rest.ltrim(" \t\r\n")).empty();) {
      token = rest.take_front(measureToken(rest));
      rest = rest.drop_front(token.size());
      if (token.starts_with("//")) {
        visitComment();
        continue;
      }
      visit();
      beforePrevious = std::exchange(previous, token);
    }
    return excess;
  }

private:
  /// An alias, as it is with the aliases in it written out.
  struct Alias {
    uint64_t bytes = 0;
    size_t depth = 0;
    std::optional<uint64_t> elements;
  };

  template <typename... Values>
  void refuse(const char *format, const Values &...values) {
    excess = Excess{size_t(token.data() - text.data()), formatv(format, values...)};
  }

  static bool isAliasOrDialect(StringRef name) {
    return name.starts_with("#") || name.starts_with("!");
  }

  void visit() {
    if (open.empty())
      followDefinitions();
    grow(token.size(), 0);
    followElementLists();
    char first = token.front();
    // MLIR accepts `index` here, or an alias of it, and then asks for its width.
    if (beforePrevious == "array" && previous == "<" && (token == "index" || first == '!'))
      refuse("an array needs an integer or floating-point type, written out");
    else if (StringRef("([{<").contains(first))
      visitOpening();
    else if (StringRef(")]}>").contains(first))
      visitClosing();
    else if (first == '#' && previous.starts_with("%"))
      visitResultNumber();
    else if (isAliasOrDialect(token))
      visitAlias();
    else if (first == '"' && hasResources)
      visitResource();
    else if (isWordCharacter(first))
      visitWord();
  }

  /// A definition lasts until the next one, or an operation.
  void followDefinitions() {
    bool isOpName = token == "module" || (isAlpha(token.front()) && token.contains('.')) ||
                    (token.starts_with("\"") && previous != "=");
    if (isOpName || token.starts_with("%"))
      defined = nullptr;
    if (token == "=" && isAliasOrDialect(previous))
      defined = &aliases[previous];
  }

  StringRef getRest() const { return text.drop_front(token.data() - text.data()); }

  /// MLIR makes room for every element of a `tensor.from_elements` before it counts the operands.
  void followElementLists() {
    auto count = [&] {
      return token.front() == '!' ? aliases.lookup(token).elements : countElements(getRest());
    };
    if (defined && open.empty() && previous == "=" && isAliasOrDialect(beforePrevious))
      defined->elements = count();
    while (!listDepths.empty() && listDepths.back() > open.size())
      listDepths.pop_back();
    if (previous == ":" && !listDepths.empty() && listDepths.back() == open.size()) {
      listDepths.pop_back();
      if (count().value_or(UINT64_MAX) > text.size())
        refuse(
            "'tensor.from_elements' needs a static tensor type, and an operand for each element");
    }
    if (token == "tensor.from_elements")
      listDepths.push_back(open.size());
  }

  /// The dialects that are translated in part, and those that they load, have many more parsers.
  bool isUntranslatedOp() const {
    constexpr StringRef kDialects[] = {"affine", "cf", "complex", "math", "shape", "tensor", "ub"};
    auto [dialect, name] = token.split('.');
    if (name.empty() || !is_contained(kDialects, dialect) ||
        (!open.empty() && open.back().inDialect))
      return false;
    StringRef next = getRest().drop_front(token.size()).ltrim().take_front();
    bool isAttributeName = next == "=" || next == "," || next == "}";
    return !isAttributeName && !isTranslated(token);
  }

  /// Accounts for something of this size, at the present depth.
  void grow(uint64_t bytes, size_t depth) {
    depth += open.size();
    if (depth > kMaxSourceNesting)
      refuse("brackets nest more than {0} deep, which is the limit", kMaxSourceNesting);
    if (!defined)
      return;
    defined->depth = std::max(defined->depth, depth);
    defined->bytes += bytes;
    if (uint64_t most = getMaxExpansion(text.size()); defined->bytes > most)
      refuse("this alias expands to more than {0} bytes, which is the limit", most);
  }

  void visitOpening() {
    if (is_contained(kForeignBuiltins, previous) && (token == "<" || token == "["))
      return refuse("'{0}' is not a part of StableHLO", previous);
    bool inDialect = !open.empty() && open.back().inDialect;
    open.push_back({token == "<", inDialect || (token == "<" && isAliasOrDialect(previous))});
    hasResources |= token == "{-#";
    grow(0, 0);
  }

  void visitClosing() {
    // The parser stops at a bracket that does not match.
    if (!open.empty() && open.back().isAngle == (token == ">"))
      open.pop_back();
  }

  void visitAlias() {
    Alias alias = aliases.lookup(token);
    grow(alias.bytes, alias.depth);
  }

  /// MLIR finds the end of a dialect's attribute or type without regard to comments, and would go
  /// on from the middle of one.
  void visitComment() {
    if (!open.empty() && open.back().inDialect && token.find_first_of("()[]{}<>\"") != token.npos)
      refuse("a comment within an attribute or a type cannot hold brackets or quotes");
  }

  /// For `%name#number`, MLIR makes room for that many values.
  void visitResultNumber() {
    uint32_t number = 0;
    if (!to_integer(token.drop_front(), number, 10))
      return visitAlias();
    uint32_t &highest = highestResults[previous];
    results += number > highest ? number - std::exchange(highest, number) : 0;
    if (results > text.size())
      refuse("'{0}' has no result {1}", previous, number);
  }

  /// A resource starts with its alignment.
  void visitResource() {
    std::string bytes;
    if (!token.starts_with("\"0x") || !tryGetFromHex(token.substr(3, 8), bytes) ||
        bytes.size() != 4)
      return;
    uint32_t alignment = support::endian::read32le(bytes.data());
    if (!isPowerOf2_32(alignment) || alignment > kMaxAlignment)
      refuse("this resource is aligned to {0} bytes; expected a power of two up to {1}", alignment,
             kMaxAlignment);
  }

  void visitWord() {
    if (token.size() > kMaxWordLength)
      refuse("a number, shape or keyword has {0} characters; the limit is {1}", token.size(),
             kMaxWordLength);
    else if (isUntranslatedOp())
      refuse("{0}", describeUnknownOp(token));
    else if (token.ends_with("f8E5M3FNU"))
      refuse("the element type f8E5M3FNU is not supported");
    else if (hasBadWidth(token))
      refuse("an integer type needs 1 to {0} bits", kMaxIntegerBits);
  }

  struct Bracket {
    bool isAngle, inDialect;
  };

  StringRef text, token, previous, beforePrevious;
  std::optional<Excess> excess;
  SmallVector<Bracket> open;
  StringMap<Alias> aliases;
  Alias *defined = nullptr;
  StringMap<uint32_t> highestResults;
  uint64_t results = 0;
  bool hasResources = false;
  /// That of each `tensor.from_elements` whose type has yet to come.
  SmallVector<size_t> listDepths;
};

} // namespace

std::optional<Excess> tenon::findExcess(StringRef text) { return Scanner(text).scan(); }
