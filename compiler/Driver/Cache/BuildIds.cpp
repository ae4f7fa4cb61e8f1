#include "Driver/Cache/BuildIds.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <link.h>

using namespace llvm;

static const link_map *findLoaded(const char *name) {
  link_map *library = nullptr;
  if (void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {
    dlinfo(handle, RTLD_DI_LINKMAP, &library);
    dlclose(handle);
  }
  return library;
}

static SmallVector<const char *> getNeededNames(const link_map &library) {
  Elf64_Addr strings = 0;
  SmallVector<Elf64_Xword> offsets;
  for (const Elf64_Dyn *entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB)
      strings = entry->d_un.d_ptr;
    if (entry->d_tag == DT_NEEDED)
      offsets.push_back(entry->d_un.d_val);
  }
  // The loader relocates this address unless the dynamic section is read-only.
  if (strings < library.l_addr)
    strings += library.l_addr;
  SmallVector<const char *> names;
  for (Elf64_Xword offset : offsets)
    names.push_back(reinterpret_cast<const char *>(strings + offset));
  return names;
}

static StringRef findBuildIdNote(StringRef notes, uint64_t alignment) {
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto &note = *reinterpret_cast<const Elf64_Nhdr *>(notes.data());
    uint64_t start = alignTo(sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == StringRef(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU))
      return notes.substr(start, note.n_descsz);
    notes = notes.substr(alignTo(start + note.n_descsz, alignment));
  }
  return {};
}

static ArrayRef<Elf64_Phdr> getSegments(const link_map &library) {
  struct Search {
    const link_map &library;
    ArrayRef<Elf64_Phdr> segments;
  } search{library};
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *data) {
        auto &[library, segments] = *static_cast<Search *>(data);
        if (object->dlpi_addr != library.l_addr)
          return 0;
        segments = {object->dlpi_phdr, object->dlpi_phnum};
        return 1;
      },
      &search);
  return search.segments;
}

static std::string getBuildId(const link_map &library) {
  auto read = [&](const Elf64_Phdr &segment) {
    return StringRef(reinterpret_cast<const char *>(library.l_addr + segment.p_vaddr),
                     segment.p_memsz);
  };
  ArrayRef<Elf64_Phdr> segments = getSegments(library);
  if (segments.empty())
    return {};
  for (const Elf64_Phdr &segment : segments)
    if (segment.p_type == PT_NOTE)
      if (StringRef id = findBuildIdNote(read(segment), std::max<uint64_t>(segment.p_align, 4));
          !id.empty())
        return id.str();
  // conda's libraries have none, and its Python loads them in place of the system's.
  BLAKE3 hash;
  for (const Elf64_Phdr &segment : segments)
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R)
      hash.update(read(segment));
  return toStringRef(hash.final()).str();
}

std::optional<std::vector<std::string>> tenon::getBuildIds(const char *library) {
  SetVector<const link_map *> libraries;
  libraries.insert(findLoaded(library));
  std::vector<std::string> ids;
  for (size_t i = 0; i < libraries.size(); ++i) {
    if (!libraries[i] || ids.emplace_back(getBuildId(*libraries[i])).empty())
      return std::nullopt;
    for (const char *name : getNeededNames(*libraries[i]))
      libraries.insert(findLoaded(name));
  }
  return ids;
}

const std::optional<std::vector<std::string>> &tenon::getCompilerBuildIds() {
  static const std::optional<std::vector<std::string>> ids = [] {
    Dl_info self;
    return dladdr(reinterpret_cast<void *>(&findLoaded), &self) ? getBuildIds(self.dli_fname)
                                                                : std::nullopt;
  }();
  return ids;
}
