#include "Codegen/Link/Architecture.h"

#include "Codegen/Processor.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace tenon;

uint16_t tenon::getElfMachine(const Processor &target) {
  return target.isAArch64() ? ELF::EM_AARCH64 : ELF::EM_X86_64;
}

const tenon_system_files &tenon::getSystemFiles(const Processor &target) {
  return target.isAArch64() ? tenon_aarch64_files : tenon_x86_64_files;
}

StringRef tenon::getRuntimeArchive(const Processor &target) {
  const tenon_file &archive = getSystemFiles(target).runtime_archive;
  return {archive.bytes, archive.size};
}

uint64_t tenon::getFeatureBits(const Processor &target) {
  static constexpr StringRef kX86[] = {
#define TENON_FEATURE(name, ...) name,
#include "runtime/cpu/x86_64.def"
  };
  static constexpr StringRef kAArch64[] = {
#define TENON_FEATURE(name, ...) name,
#include "runtime/cpu/aarch64.def"
  };
  uint64_t bits = 0;
  for (auto [i, name] : enumerate(target.isAArch64() ? ArrayRef(kAArch64) : ArrayRef(kX86)))
    if (target.has(name))
      bits |= uint64_t(1) << i;
  return bits;
}

/// What is no object file at all is left for the linker to describe.
static bool isForAnother(StringRef file, const Processor &target) {
  return identify_magic(file) == file_magic::elf_relocatable &&
         file.size() >= sizeof(ELF::Elf64_Ehdr) &&
         support::endian::read16le(file.data() + offsetof(ELF::Elf64_Ehdr, e_machine)) !=
             getElfMachine(target);
}

static Expected<std::vector<NewArchiveMember>> selectMembers(StringRef code,
                                                             const Processor &target) {
  auto archive = object::Archive::create({code, "kernel"});
  if (!archive)
    return archive.takeError();
  std::vector<NewArchiveMember> members;
  Error error = Error::success();
  for (const object::Archive::Child &child : (*archive)->children(error)) {
    auto member = NewArchiveMember::getOldMember(child, /*Deterministic=*/true);
    if (!member)
      return joinErrors(std::move(error), member.takeError());
    if (!isForAnother(member->Buf->getBuffer(), target))
      members.push_back(std::move(*member));
  }
  if (error)
    return error;
  return members;
}

Expected<std::string> tenon::selectCode(const NativeKernel::Object &kernel,
                                        const Processor &target) {
  auto refuse = [&] {
    return createStringError("the kernel '" + kernel.symbol + "' has no code for " + target.triple);
  };
  if (isForAnother(kernel.code, target))
    return refuse();
  if (identify_magic(kernel.code) != file_magic::archive)
    return kernel.code.str();

  Expected<std::vector<NewArchiveMember>> members = selectMembers(kernel.code, target);
  if (!members)
    return members.takeError();
  if (members->empty())
    return refuse();
  // lld reads no index.
  auto archive = writeArchiveToBuffer(*members, SymtabWritingMode::NoSymtab, object::Archive::K_GNU,
                                      /*Deterministic=*/true, /*Thin=*/false);
  if (!archive)
    return archive.takeError();
  return (*archive)->getBuffer().str();
}
