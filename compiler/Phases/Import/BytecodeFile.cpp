#include "Phases/Import/BytecodeFile.h"

#include "mlir/IR/AsmState.h"

using namespace mlir;
using namespace mlir::bytecode;
using namespace tenon;

BytecodeFile::BytecodeFile(StringRef content, Location loc) : content(content), sound(loc) {
  readSections();
  readStrings();
  readDialects();
  readEntries();
  readProperties();
  readResources();
}

std::pair<uint8_t, Cursor> BytecodeFile::readSection(Cursor &in) {
  constexpr uint8_t kIsAligned = 0x80;
  uint8_t id = in.byte();
  uint64_t size = in.number();
  if (id & kIsAligned)
    in.align(in.number(), content.begin());
  return {id & ~kIsAligned, Cursor(in.take(size), sound)};
}

StringRef BytecodeFile::getString(Cursor &in, uint64_t index) {
  StringRef *string = in.find(strings, index);
  return string ? *string : "";
}

StringRef BytecodeFile::readDialect(Cursor &in) {
  StringRef *dialect = in.find(dialects, in.number());
  return dialect ? *dialect : "";
}

void BytecodeFile::readSections() {
  Cursor in(content, sound);
  in.take(4); // The magic number.
  version = in.number();
  if (version > kVersion)
    sound.refuse("it has bytecode version " + Twine(version) + ", and the newest known is " +
                 Twine(int(kVersion)));
  in.take(in.peek().find('\0')); // The producer.
  in.byte();
  while (in.hasMore()) {
    auto [id, section] = readSection(in);
    if (id >= Section::kNumSections || sections[id].data())
      sound.refuse();
    else
      sections[id] = section.peek();
  }
}

/// The sizes come first, in reverse order. Each counts a closing NUL.
void BytecodeFile::readStrings() {
  Cursor in = open(Section::kString);
  std::vector<uint64_t> sizes;
  in.repeat(in.number(), [&] { sizes.push_back(in.number()); });
  for (uint64_t size : llvm::reverse(sizes)) {
    strings.push_back(in.take(size - 1));
    in.byte();
  }
}

void BytecodeFile::readDialects() {
  Cursor in = open(Section::kDialect);
  in.repeat(in.number(), [&] {
    auto [name, hasRelease] =
        version >= kDialectVersioning ? in.flagged() : std::pair(in.number(), false);
    dialects.push_back(getString(in, name));
    if (hasRelease)
      readSection(in);
  });
  if (version >= kElideUnknownBlockArgLocation)
    in.number(); // The count of all names.
  while (in.hasMore()) {
    StringRef dialect = readDialect(in);
    in.repeat(in.number(), [&] {
      uint64_t name = version >= kNativePropertiesEncoding ? in.flagged().first : in.number();
      opNames.push_back({dialect, getString(in, name)});
    });
  }
}

/// One section has the entries' sizes, in groups of one dialect, and another their bytes.
void BytecodeFile::readEntries() {
  Cursor in = open(Section::kAttrTypeOffset), data = open(Section::kAttrType);
  uint64_t attributeCount = in.number();
  in.number(); // The others are types.
  while (in.hasMore()) {
    StringRef dialect = readDialect(in);
    in.repeat(in.number(), [&] {
      auto [size, isEncoded] = in.flagged();
      (attributes.size() < attributeCount ? attributes : types)
          .push_back({dialect, data.take(size), !isEncoded});
    });
  }
}

void BytecodeFile::readProperties() {
  Cursor in = open(Section::kProperties);
  if (in.hasMore())
    in.repeat(in.number(), [&] { properties.push_back(in.take(in.number())); });
}

/// As with entries, one section describes the resources and another holds them. The groups of
/// external tools come before those of dialects, and nothing refers to them.
void BytecodeFile::readResources() {
  Cursor in = open(Section::kResourceOffset), data = open(Section::kResource);
  auto readGroup = [&](bool isUsed) {
    in.number(); // Its owner.
    in.repeat(in.number(), [&] {
      Resource resource{getString(in, in.number())};
      Cursor value(data.take(in.number()), sound);
      if (AsmResourceEntryKind(in.byte()) == AsmResourceEntryKind::Blob && value.hasMore()) {
        uint64_t alignment = value.number(), size = value.number();
        value.align(alignment, content.begin());
        resource.bytes = value.take(size);
      }
      if (isUsed)
        resources.push_back(resource);
    });
  };
  if (in.hasMore())
    in.repeat(in.number(), [&] { readGroup(/*isUsed=*/false); });
  while (in.hasMore())
    readGroup(/*isUsed=*/true);
}
