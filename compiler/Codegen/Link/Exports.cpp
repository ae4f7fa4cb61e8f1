#include "Codegen/Link/Exports.h"

#include "runtime/program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <climits>

using namespace llvm;
using namespace tenon;

using ElfFile = object::ELF64LEFile;

static constexpr StringLiteral kQueryStart = "tenon_query_", kExactStart = "tenon_exact_";

/// Makes a C identifier of any text.
static std::string toPrefix(StringRef name) {
  bool isUsable = !name.empty() && isAlpha(name.front()) && !name.starts_with_insensitive("tenon");
  std::string result;
  for (const UTF8 *next = name.bytes_begin(); next != name.bytes_end();) {
    UTF32 point = 0;
    if (convertUTF8Sequence(&next, name.bytes_end(), &point, strictConversion) != conversionOK)
      point = *next++;
    if (point < 0x80)
      result += isAlnum(char(point)) ? char(point) : '_';
    else
      result += formatv("u{0:x-4}", point);
  }
  return (isUsable ? "" : "model_") + result.substr(0, NAME_MAX);
}

Exports::Exports(StringRef path, StringRef identity)
    : prefix(toPrefix(sys::path::stem(path))), query(kQueryStart.str() + prefix),
      soname(sys::path::filename(path)) {
  XXH128_hash_t hash = xxh3_128bits(arrayRefFromStringRef((identity + prefix).str()));
  exact = formatv("{0}{1:x-16}{2:x-16}", kExactStart, hash.high64, hash.low64);
  // The loader searches no folder of the program's unless it is told to, as it is for `-lmodel`.
  if (!soname.starts_with("lib"))
    soname = "$ORIGIN/" + soname;
}

const Exports &Exports::getPlaceholders() {
  static const Exports placeholders = [] {
    Exports longest(std::string(NAME_MAX, '0'), "");
    longest.exact = TENON_EXACT_PLACEHOLDER;
    return longest;
  }();
  return placeholders;
}

template <typename Word>
static void replaceWord(const Word &word, uint64_t value, Patches &patches) {
  Word stored(static_cast<typename Word::value_type>(value));
  patches[reinterpret_cast<const char *>(&word)].assign(reinterpret_cast<const char *>(&stored),
                                                        sizeof stored);
}

/// With so few symbols the table has one bucket, so none of them has to move.
static Error rehash(const ElfFile &file, const ElfFile::Elf_Shdr &section, size_t position,
                    StringRef symbol, Patches &patches) {
  Expected<ArrayRef<uint8_t>> contents = file.getSectionContents(section);
  if (!contents)
    return contents.takeError();
  const auto *table = reinterpret_cast<const ElfFile::Elf_GnuHash *>(contents->data());
  if (contents->size() < sizeof *table || table->nbuckets != 1 || position < table->symndx)
    return makeLayoutError();
  ArrayRef<ElfFile::Elf_Word> hashes = table->values(position + 1);
  if (reinterpret_cast<const uint8_t *>(hashes.end()) > contents->end())
    return makeLayoutError();
  // The lowest bit marks the end of the bucket, and a full Bloom filter lets every name through.
  replaceWord(hashes.back(), (object::hashGnu(symbol) & ~1u) | (hashes.back() & 1), patches);
  for (const auto &word : table->filter())
    replaceWord(word, UINT64_MAX, patches);
  return Error::success();
}

/// Fails unless the string at the start of `text`, with its padding, is as long as `placeholder`.
static bool replaceString(StringRef text, StringRef placeholder, StringRef value,
                          Patches &patches) {
  StringRef room = text.take_front(placeholder.size());
  if (room.size() != placeholder.size() || room.rtrim('\0').contains('\0'))
    return false;
  (patches[room.data()] = value).resize(room.size());
  return true;
}

static Error renameSymbols(const Exports &exports, const ElfFile &file,
                           const ElfFile::Elf_Shdr &table, const ElfFile::Elf_Shdr &hashes,
                           Patches &patches) {
  Expected<StringRef> strings = file.getStringTableForSymtab(table);
  if (!strings)
    return strings.takeError();
  auto symbols = file.symbols(&table);
  if (!symbols)
    return symbols.takeError();
  for (auto [position, entry] : enumerate(*symbols)) {
    StringRef name = strings->substr(entry.st_name);
    if (entry.isUndefined() || !(name.starts_with(kQueryStart) || name.starts_with(kExactStart)))
      continue;
    auto field = name.starts_with(kQueryStart) ? &Exports::query : &Exports::exact;
    bool hasRoom = replaceString(name, Exports::getPlaceholders().*field, exports.*field, patches);
    // `strip` rebuilds the table for debuggers, and leaves no room there.
    if (table.sh_type != ELF::SHT_DYNSYM)
      continue;
    if (Error error =
            hasRoom ? rehash(file, hashes, position, exports.*field, patches) : makeLayoutError())
      return error;
  }
  return Error::success();
}

static Error replaceSoname(StringRef soname, const ElfFile &file, const ElfFile::Elf_Shdr &table,
                           Patches &patches) {
  Expected<StringRef> strings = file.getStringTableForSymtab(table);
  if (!strings)
    return strings.takeError();
  auto entries = file.dynamicEntries();
  if (!entries)
    return entries.takeError();
  for (const ElfFile::Elf_Dyn &entry : *entries)
    if (entry.getTag() == ELF::DT_SONAME &&
        !replaceString(strings->substr(entry.getVal()), Exports::getPlaceholders().soname, soname,
                       patches))
      return makeLayoutError();
  return Error::success();
}

Error Exports::patch(StringRef library, Patches &patches) const {
  Expected<ElfFile> file = ElfFile::create(library);
  if (!file)
    return file.takeError();
  auto sections = file->sections();
  if (!sections)
    return sections.takeError();
  auto find = [&](unsigned type) {
    auto *found = find_if(*sections, [&](const auto &section) { return section.sh_type == type; });
    return found == sections->end() ? nullptr : found;
  };
  const ElfFile::Elf_Shdr *dynamic = find(ELF::SHT_DYNSYM), *hashes = find(ELF::SHT_GNU_HASH);
  if (!dynamic || !hashes)
    return makeLayoutError();
  for (const ElfFile::Elf_Shdr *table : {dynamic, find(ELF::SHT_SYMTAB)})
    if (Error error =
            table ? renameSymbols(*this, *file, *table, *hashes, patches) : Error::success())
      return error;
  return replaceSoname(soname, *file, *dynamic, patches);
}
