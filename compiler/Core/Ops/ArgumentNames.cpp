#include "Core/Ops/ArgumentNames.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using namespace mlir;
using namespace tenon;

static constexpr StringLiteral kTracedFunction = "_wrapped_jax_export_main";

/// Takes what follows a backslash in Python's `repr` of a string off the front of `text`.
static bool consumeEscape(StringRef &text, std::string &key) {
  if (text.empty())
    return false;
  char kind = text.front();
  text = text.drop_front();
  size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
  if (digits == 0) {
    key += kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : kind;
    return true;
  }
  unsigned point = 0;
  char bytes[UNI_MAX_UTF8_BYTES_PER_CODE_POINT], *end = bytes;
  if (text.take_front(digits).getAsInteger(16, point) || !llvm::ConvertCodePointToUTF8(point, end))
    return false;
  key.append(bytes, end);
  text = text.substr(digits);
  return true;
}

/// Takes a string, from its opening quote on, off the front of `text`.
static bool consumeString(StringRef &text, std::string &key) {
  StringRef quote = text.take_front();
  for (text = text.drop_front(); !text.empty();) {
    if (text.consume_front(quote))
      return true;
    if (!text.consume_front("\\")) {
      key += text.front();
      text = text.drop_front();
    } else if (!consumeEscape(text, key)) {
      return false;
    }
  }
  return false;
}

/// Takes a key and its closing bracket off the front of `text`. A key that is no string, such as a
/// number or a tuple, is kept as it is written.
static bool consumeKey(StringRef &text, std::string &key) {
  auto isAtString = [&] { return text.starts_with("'") || text.starts_with("\""); };
  if (isAtString())
    return consumeString(text, key) && text.consume_front("]");
  StringRef written = text;
  for (std::string inner; !text.starts_with("]");) {
    if (text.empty())
      return false;
    if (!isAtString())
      text = text.drop_front();
    else if (!consumeString(text, inner))
      return false;
  }
  written = written.drop_back(text.size());
  // The child of a pytree node that does not name its children.
  if (written.consume_front("<flat index "))
    written.consume_back(">");
  key = written;
  return text.consume_front("]");
}

Steps tenon::parseSteps(StringRef text) {
  Steps steps;
  auto consumeWord = [&] {
    StringRef word =
        text.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); });
    text = text.drop_front(word.size());
    steps.push_back(word.str());
    return !word.empty();
  };
  bool isPath = text.starts_with("[") || consumeWord();
  while (isPath && !text.empty())
    isPath = text.consume_front("[") ? consumeKey(text, steps.emplace_back())
                                     : text.consume_front(".") && consumeWord();
  return isPath ? steps : Steps();
}

std::string tenon::formatStep(StringRef key) {
  std::string step = "['";
  for (char c : key) {
    if (c == '\'' || c == '\\')
      step += '\\';
    step += c;
  }
  return step + "']";
}

Steps tenon::getSteps(BlockArgument argument) {
  auto named = dyn_cast<NameLoc>(argument.getLoc());
  return named ? parseSteps(named.getName()) : Steps();
}

SmallVector<BlockArgument> tenon::getTracedArguments(func::FuncOp entry) {
  SmallVector<BlockArgument> arguments(entry.getArguments());
  auto traced = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      entry, StringAttr::get(entry.getContext(), kTracedFunction));
  if (!traced || traced.isExternal())
    return arguments;
  for (BlockArgument &argument : arguments) {
    if (isa<NameLoc>(argument.getLoc()))
      continue;
    for (OpOperand &use : argument.getUses())
      if (auto call = dyn_cast<func::CallOp>(use.getOwner());
          call && call.getCallee() == kTracedFunction) {
        argument = traced.getArgument(use.getOperandNumber());
        break;
      }
  }
  return arguments;
}
