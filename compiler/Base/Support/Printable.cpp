#include "Base/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

using namespace llvm;

std::string tenon::makePrintable(StringRef text, StringRef keep) {
  std::string result;
  while (!text.empty()) {
    StringRef character = text.take_front(getNumBytesForUTF8(text.front()));
    bool shown = keep.contains(text.front()) || sys::unicode::columnWidthUTF8(character) >= 0;
    result += shown ? character.str() : "\\x" + toHex(text.take_front(), /*LowerCase=*/true);
    text = text.drop_front(shown ? character.size() : 1);
  }
  return result;
}
