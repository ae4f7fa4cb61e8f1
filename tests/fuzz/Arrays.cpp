// Any input is read or refused, and what is read comes back unchanged from being written.

#include "tenon/ArrayFormats.h"

using namespace llvm;
using namespace tenon;
using namespace tenon::cli;

namespace {

void require(bool holds, const char *what) {
  if (!holds)
    reportFatalInternalError(what);
}

Array take(Expected<Array> array) {
  if (!array)
    reportFatalInternalError(array.takeError());
  return std::move(*array);
}

void checkNpy(StringRef content, std::optional<tenon_element> expected) {
  std::optional<Array> array = expectedToOptional(readNpy(content, expected));
  if (!array)
    return;
  Array again = take(readNpy(writeNpy(*array), array->element));
  require(again.element == array->element && again.shape == array->shape &&
              again.bytes() == array->bytes(),
          "the array changed");
  printInlineArray(*array, 16, nulls());
}

std::string print(const Array &array) {
  std::string text;
  raw_string_ostream out(text);
  printInlineArray(array, array.size(), out);
  return text;
}

} // namespace

extern "C" int fuzzNpy(const char *data, size_t size) {
  checkNpy({data, size}, std::nullopt);
  for (tenon_element expected : {TENON_BF16, TENON_I4, TENON_F8E4M3FN})
    checkNpy({data, size}, expected);
  return 0;
}

extern "C" int fuzzNpz(const char *data, size_t size) {
  if (auto members = expectedToOptional(listNpz({data, size})))
    for (const NpzMember &member : *members)
      consumeError(member.read([](StringRef content) {
        checkNpy(content, std::nullopt);
        return Error::success();
      }));
  return 0;
}

extern "C" int fuzzInline(const char *data, size_t size) {
  std::optional<Array> array = expectedToOptional(parseInlineArray({data, size}));
  if (!array || array->size() > 256)
    return 0;
  std::string text = print(*array);
  require(print(take(parseInlineArray(text))) == text, "the array changed");
  return 0;
}
