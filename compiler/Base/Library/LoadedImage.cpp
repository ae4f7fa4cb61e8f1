#include "Base/Library/LoadedImage.h"

#include "Base/Support/MemoryFile.h"
#include "runtime/home.h"
#include "runtime/program.h"
#include "tenon/Library.h"

#include "llvm/Object/ELF.h"
#include "llvm/Support/Regex.h"

#include <dlfcn.h>

using namespace llvm;
using namespace tenon;

using ElfFile = object::ELF64LEFile;

static bool isArchive(StringRef bytes) { return bytes.starts_with("!<arch>\n"); }

bool Library::isLibrary(StringRef bytes) {
  return bytes.starts_with(ELF::ElfMagic) || isArchive(bytes);
}

bool Library::isLibraryName(StringRef path) { return Regex(R"(\.(a|so(\.[0-9]+)*)$)").match(path); }

static Error makeDamagedError(Error cause) {
  return createStringError("the library is truncated or damaged (" + toString(std::move(cause)) +
                           "); compile it again");
}

static Error makeForeignError() {
  return createStringError("expected a library that Tenon compiled, found some other file");
}

/// The dynamic loader would fault on a segment that ends past the end of the file.
static Error checkIsWhole(const ElfFile &file) {
  auto segments = file.program_headers();
  if (!segments)
    return segments.takeError();
  for (const ElfFile::Elf_Phdr &segment : *segments)
    if (Error error = file.getSegmentContents(segment).takeError())
      return error;
  return file.sections().takeError();
}

static Error checkIsTenons(StringRef bytes) {
  Expected<ElfFile> file = ElfFile::create(bytes);
  if (!file)
    return makeDamagedError(file.takeError());
  if (file->getHeader().getFileClass() != ELF::ELFCLASS64)
    return makeForeignError();
  if (Error error = checkIsWhole(*file))
    return makeDamagedError(std::move(error));
  bool hasNote = false;
  for (const ElfFile::Elf_Phdr &segment : cantFail(file->program_headers())) {
    if (segment.p_type != ELF::PT_NOTE)
      continue;
    Error error = Error::success();
    for (const ElfFile::Elf_Note &note : file->notes(segment, error))
      hasNote |= note.getName() == TENON_NOTE_NAME && note.getType() == TENON_NOTE_TYPE;
    if (error)
      return makeDamagedError(std::move(error));
  }
  if (!hasNote)
    return makeForeignError();
  if (uint16_t machine = file->getHeader().e_machine; machine != ELF::EM_X86_64)
    return createStringError("the library is for " + ELF::convertEMachineToArchName(machine) +
                             " and this machine is x86-64; run it there, or compile it without "
                             "--target");
  return Error::success();
}

Expected<LoadedImage> LoadedImage::load(StringRef bytes, const std::string &home,
                                        MutableArrayRef<tenon_binding> bindings) {
  if (isArchive(bytes))
    return createStringError("a static library can only be linked; compile a .so to load one");
  if (!Library::isLibrary(bytes))
    return makeForeignError();
  Expected<MemoryFile> copy = MemoryFile::create(bytes);
  if (!copy)
    return copy.takeError();
  std::error_code mapError;
  sys::fs::mapped_file_region file(copy->getDescriptor(), sys::fs::mapped_file_region::readonly,
                                   bytes.size(), 0, mapError);
  if (mapError)
    return createStringError("cannot map the library: " + mapError.message());
  if (Error error = checkIsTenons({file.const_data(), file.size()}))
    return error;

  // Given a name that it has seen, dlopen would return the library that had it.
  std::string path = copy->getFreshPath();
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    // The loader starts with the name of the file at fault.
    StringRef reason = dlerror();
    return createStringError(
        "cannot load the library: " + reason +
        (reason.starts_with(path) ? "" : "; the program needs that file, so install its package"));
  }
  LoadedImage image{std::move(file), {handle, dlclose}, nullptr};
  auto query = reinterpret_cast<decltype(&tenon_query)>(dlsym(handle, "tenon_query"));
  if (!query)
    return makeForeignError();
  // That function is not ABI, but only a library that this process compiled has bindings.
  if (void *bind = bindings.empty() ? nullptr : dlsym(handle, "tenon_bind_kernels"))
    reinterpret_cast<decltype(&tenon_bind_kernels)>(bind)(bindings.data(), bindings.size());
  if (void *setHome = dlsym(handle, "tenon_set_home")) {
    reinterpret_cast<decltype(&tenon_set_home)>(setHome)(home.c_str());
    image.isSelfSufficient = true;
  }
  const char *complaint = nullptr;
  image.library = query(TENON_ABI_VERSION, &complaint);
  if (!image.library)
    return createStringError(Twine(complaint));
  return image;
}
