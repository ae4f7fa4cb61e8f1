#include "Base/Library/Patches.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <climits>

using namespace llvm;

Error tenon::makeLayoutError() {
  return createStringError("the library has been changed since it was linked; compile it again");
}

Error tenon::writePatched(StringRef linked, const Patches &patches, raw_ostream &out) {
  const char *next = linked.begin();
  for (const auto &[address, bytes] : patches) {
    if (address < next)
      return makeLayoutError();
    out << StringRef(next, address - next) << bytes;
    next = address + bytes.size();
  }
  out << StringRef(next, linked.end() - next);
  return Error::success();
}

StringRef tenon::findSection(StringRef file, StringRef name) {
  auto elf = expectedToOptional(object::ELF64LEFile::create(file));
  auto sections = elf ? expectedToOptional(elf->sections()) : std::nullopt;
  if (sections)
    for (const auto &section : *sections)
      if (expectedToOptional(elf->getSectionName(section)) == name)
        if (auto contents = expectedToOptional(elf->getSectionContents(section)))
          return toStringRef(*contents);
  return {};
}

static bool bothExistAndDiffer(StringRef one, StringRef other) {
  auto first = MemoryBuffer::getFile(one), second = MemoryBuffer::getFile(other);
  return first && second && (*first)->getBuffer() != (*second)->getBuffer();
}

Error tenon::removeKernelFolders(StringRef linked, StringRef library, StringRef soname,
                                 Patches &patches) {
  StringMap<StringRef> paths;
  for (StringRef rest = findSection(linked, kKernelPathsSection); rest.size() >= PATH_MAX;
       rest = rest.drop_front(PATH_MAX)) {
    StringRef path = rest.take_front(PATH_MAX).split('\0').first, name = sys::path::filename(path);
    if (auto [known, isNew] = paths.try_emplace(name, path); !isNew)
      return createStringError("it finds its kernels by their files' names, and both " +
                               known->second + " and " + path + " have one; rename either");
    if (name == sys::path::filename(library) || name == soname)
      return createStringError("it would load itself in place of the kernel " + path +
                               ", which has the same name; rename either");
    SmallString<128> beside = sys::path::parent_path(library);
    sys::path::append(beside, name);
    if (path != name && bothExistAndDiffer(path, beside))
      return createStringError("it would load " + beside + " in place of the kernel " + path +
                               ", and they differ; copy the kernel there, or rename it");
    (patches[rest.data()] = name).resize(PATH_MAX);
  }
  return Error::success();
}
