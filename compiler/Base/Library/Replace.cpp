#include "Base/Library/Replace.h"

#include "Base/Library/Patches.h"
#include "Base/Library/SideFile.h"

#include "llvm/Object/Archive.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace tenon;
namespace fs = llvm::sys::fs;

std::vector<std::string> tenon::listInputs(const CompileOptions &options) {
  std::vector<std::string> inputs = options.weightFiles;
  append_range(inputs, options.plugins);
  for (const RulesFile &file : options.rules)
    inputs.push_back(file.name);
  for (const NativeKernelSpec &spec : options.kernels)
    if (const auto *file = std::get_if<NativeKernel::File>(&spec.kernel.source))
      inputs.push_back(file->path);
  return inputs;
}

Error tenon::checkIsNoInput(StringRef output, ArrayRef<std::string> inputs) {
  if (!fs::is_regular_file(output))
    return Error::success();
  for (StringRef input : inputs)
    if (fs::equivalent(output, input == "-" || input == "<stdin>" ? "/dev/stdin" : input))
      return createStringError("cannot write " + output + ": it would replace the input " + input +
                               "; choose another name for the output");
  return Error::success();
}

Error tenon::checkReplaceable(StringRef path, const Twine &what,
                              function_ref<bool(StringRef)> mayGo) {
  // Writing reports these.
  if (!fs::exists(path) || fs::is_directory(path))
    return Error::success();
  if (fs::is_regular_file(path)) {
    auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
    if (!file)
      return createStringError("cannot tell whether " + path +
                               " may be replaced: " + file.getError().message());
    if ((*file)->getBufferSize() == 0 || mayGo((*file)->getBuffer()))
      return Error::success();
  }
  return createStringError("cannot write " + path + ": that file exists, and is not " + what +
                           "; move it, or choose another name for the output");
}

bool tenon::isOwnCode(StringRef bytes) {
  if (bytes.starts_with(ELF::ElfMagic)) {
    if (object::getElfArchType(bytes) !=
        std::pair<uint8_t, uint8_t>(ELF::ELFCLASS64, ELF::ELFDATA2LSB))
      return bytes.size() < ELF::EI_NIDENT;
    auto elf = expectedToOptional(object::ELF64LEFile::create(bytes));
    return !elf || errorToBool(elf->sections().takeError()) ||
           !findSection(bytes, ".note.tenon").empty();
  }
  auto archive = expectedToOptional(object::Archive::create({bytes, ""}));
  if (!archive)
    return true;
  Error damage = Error::success();
  bool isOwn = true;
  for (const object::Archive::Child &member : (*archive)->children(damage)) {
    std::optional<StringRef> contents = expectedToOptional(member.getBuffer());
    isOwn &= contents && !findSection(*contents, ".note.tenon").empty();
  }
  return errorToBool(std::move(damage)) || isOwn;
}

Error tenon::checkDataOutput(StringRef output, ArrayRef<std::string> inputs) {
  if (!fs::is_regular_file(output))
    return Error::success();
  if (Error error = checkIsNoInput(output, inputs))
    return error;
  // A library's side file and kernels are inputs too, though no option names them.
  return checkReplaceable(output, "data but a library or its weights", [](StringRef bytes) {
    return !Library::isLibrary(bytes) && !isSideFile(bytes);
  });
}
