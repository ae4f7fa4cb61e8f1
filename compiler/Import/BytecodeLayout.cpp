// MLIR's bytecode reader allocates by the counts in a file before it reads what they count, so one
// damaged byte can abort the process. This walks the file first, and allocates nothing.

#include "Import/Formats.h"

#include "mlir/Bytecode/Encoding.h"
#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace mlir::bytecode;
using namespace tenon;

namespace {

/// After the first fault there is nothing left to read, and every number is 0.
class Layout {
public:
  explicit Layout(StringRef file) : file(file), rest(file) {}

  /// What is wrong with the file, or nothing.
  std::string check() {
    take(4);
    version = number();
    if (version > kVersion)
      return "it has bytecode version " + std::to_string(version) + ", and the newest known is " +
             std::to_string(kVersion);
    take(rest.find('\0'));
    take(1);
    while (!rest.empty())
      section([&](uint8_t id) { checkSection(id); });
    return fault;
  }

private:
  void refuse(const Twine &why = "it is damaged or cut short") {
    if (fault.empty())
      fault = why.str();
    rest = {};
  }

  StringRef take(uint64_t size) {
    if (size > rest.size())
      refuse();
    StringRef taken = rest.take_front(size);
    rest = rest.substr(size);
    return taken;
  }

  uint8_t byte() {
    StringRef taken = take(1);
    return taken.empty() ? 0 : taken.front();
  }

  /// The first byte's trailing zeros count the bytes that follow.
  uint64_t number() {
    uint8_t first = byte();
    unsigned following = llvm::countr_zero(first);
    uint64_t high = 0;
    for (auto [index, next] : llvm::enumerate(take(following).bytes()))
      high |= uint64_t(next) << 8 * index;
    return first ? high << (7 - following) | first >> (following + 1) : high;
  }

  /// `count`, if the file has room for that many things.
  uint64_t bounded(uint64_t count) {
    if (count > file.size())
      refuse();
    return fault.empty() ? count : 0;
  }

  template <typename Action>
  void repeat(uint64_t count, Action action) {
    for (uint64_t i = 0; i < count && fault.empty(); ++i)
      action();
  }

  uint64_t skipNumbers(uint64_t count) {
    repeat(count, [&] { number(); });
    return count;
  }

  void section(function_ref<void(uint8_t)> checkContent) {
    uint8_t id = byte();
    uint64_t size = number();
    if (id & 0x80) {
      uint64_t alignment = number();
      while (!rest.empty() && alignment && (rest.data() - file.data()) % alignment)
        take(1);
    }
    StringRef content = take(size);
    StringRef after = std::exchange(rest, content);
    checkContent(id & 0x7F);
    rest = fault.empty() ? after : StringRef();
  }

  void checkSection(uint8_t id) {
    // A string's size counts its closing NUL.
    if (id == Section::kString)
      repeat(number(), [&] {
        if (number() == 0)
          refuse();
      });
    if (id == Section::kProperties && !rest.empty())
      bounded(number());
    if (id == Section::kAttrTypeOffset) {
      uint64_t attributes = number(), types = number();
      checkEntrySizes(attributes);
      checkEntrySizes(types);
    }
    if (id == Section::kDialect) {
      repeat(number(), [&] {
        if (bool hasVersion = number() & 1; hasVersion && version >= kDialectVersioning)
          section([](uint8_t) {});
      });
      if (version >= kElideUnknownBlockArgLocation)
        bounded(number());
    }
    if (id == Section::kIR)
      checkBlock(0);
  }

  /// The sizes come in groups, each of one dialect, which must add up to `left`.
  void checkEntrySizes(uint64_t left) {
    while (left && fault.empty()) {
      number(); // The dialect.
      uint64_t count = number();
      if (count > left)
        refuse();
      repeat(count, [&] { bounded(number() >> 1); });
      left -= count;
    }
  }

  void skipUseOrders(uint64_t values) {
    repeat(values > 1 ? number() : 1, [&] {
      skipNumbers(values > 1);
      skipNumbers(number() >> 1);
    });
  }

  void checkBlock(unsigned depth) {
    uint64_t header = number();
    if (bool hasArguments = header & 1; hasArguments) {
      uint64_t count = number();
      repeat(count, [&] {
        bool hasLocation = number() & 1;
        skipNumbers(hasLocation || version < kElideUnknownBlockArgLocation);
      });
      if (version >= kUseListOrdering && byte())
        skipUseOrders(count);
    }
    repeat(header >> 1, [&] { checkOp(depth); });
  }

  void checkOp(unsigned depth) {
    number(); // The name.
    uint8_t parts = byte();
    auto has = [&](uint8_t part) { return (parts & part) != 0; };
    skipNumbers(1 + has(OpEncodingMask::kHasAttrs) + has(OpEncodingMask::kHasProperties));
    uint64_t results = has(OpEncodingMask::kHasResults) ? skipNumbers(number()) : 0;
    repeat(has(OpEncodingMask::kHasOperands) + has(OpEncodingMask::kHasSuccessors),
           [&] { skipNumbers(number()); });
    if (version >= kUseListOrdering && has(OpEncodingMask::kHasUseListOrders))
      skipUseOrders(results);
    if (!has(OpEncodingMask::kHasInlineRegions))
      return;
    if (depth == kMaxNesting)
      return refuse("its regions nest more than " + Twine(kMaxNesting) + " deep");

    uint64_t header = number();
    auto checkRegions = [&](uint8_t) { repeat(header >> 1, [&] { checkRegion(depth + 1); }); };
    if (bool isIsolated = header & 1; isIsolated && header > 1 && version >= kLazyLoading)
      section(checkRegions);
    else
      checkRegions(0);
  }

  void checkRegion(unsigned depth) {
    uint64_t blocks = number();
    if (blocks)
      bounded(number()); // The values that it defines.
    repeat(blocks, [&] { checkBlock(depth); });
  }

  StringRef file, rest;
  uint64_t version = 0;
  std::string fault;
};

} // namespace

LogicalResult tenon::checkBytecodeLayout(StringRef content, Location loc) {
  std::string fault = Layout(content).check();
  if (fault.empty())
    return success();
  return emitError(loc) << "cannot read this MLIR bytecode: " << fault;
}
