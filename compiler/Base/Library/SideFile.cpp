#include "Base/Library/SideFile.h"

#include "Base/Library/LoadedImage.h"
#include "Base/Library/Patches.h"
#include "Base/Support/Memory.h"
#include "Base/Support/MemoryFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <mutex>
#include <sys/stat.h>

using namespace llvm;
using namespace tenon;

bool tenon::isSideFile(StringRef start) { return start.starts_with(TENON_WEIGHTS_MAGIC); }

/// For a library that would only map the file.
static Error loadCopy(const tenon_library &library, const std::string &path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return createStringError("cannot read the weights in " + path + ": " +
                             file.getError().message());
  Expected<MemoryFile> copy = MemoryFile::create((*file)->getBuffer());
  if (!copy)
    return copy.takeError();
  std::string copyPath = copy->getFreshPath();
  if (tenon_context context = {}; library.load_weights(&context, copyPath.c_str()))
    return createStringError(join(split(context.error, copyPath), path));
  file = MemoryBuffer::getFile(copyPath, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  StringRef bytes = (*file)->getBuffer();
  auto hash = BLAKE3::hash<kIdentityBytes>(
      arrayRefFromStringRef(bytes.drop_front(TENON_WEIGHTS_ALIGNMENT)));
  if (!bytes.drop_front(offsetof(tenon_weights_header, identity)).starts_with(toStringRef(hash)))
    return createStringError(path + " " TENON_WEIGHTS_CHANGED);
  return Error::success();
}

static Error load(const LoadedImage &image, const std::string &path) {
  const tenon_library &library = *image.library;
  if (uint64_t bytes = 0; !sys::fs::file_size(path, bytes))
    if (Error error = checkMemory(bytes, "the weights in " + path))
      return error;
  if (!image.isSelfSufficient && sys::fs::is_regular_file(path))
    return loadCopy(library, path);
  tenon_context context = {};
  return library.load_weights(&context, path.c_str()) ? createStringError(Twine(context.error))
                                                      : Error::success();
}

Expected<std::shared_ptr<const LoadedImage>> tenon::loadSideFile(LoadedImage image,
                                                                 const std::string &path) {
  using Key = std::tuple<uint64_t, dev_t, ino_t, off_t, time_t, long>;
  static auto &loaded = *new std::map<Key, std::weak_ptr<const LoadedImage>>;
  static std::mutex mutex;
  StringRef bytes(image.file.const_data(), image.file.size());
  std::optional<Key> key;
  // Another load may find other kernels.
  if (struct stat file;
      !stat(path.c_str(), &file) && findSection(bytes, kKernelPathsSection).empty())
    key = {xxh3_64bits(bytes), file.st_dev,         file.st_ino,
           file.st_size,       file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
  if (key) {
    std::lock_guard lock(mutex);
    std::erase_if(loaded, [](const auto &entry) { return entry.second.expired(); });
    if (std::shared_ptr<const LoadedImage> equal = loaded[*key].lock())
      return equal;
  }
  if (Error error = load(image, path))
    return error;
  auto shared = std::make_shared<const LoadedImage>(std::move(image));
  std::lock_guard lock(mutex);
  if (key)
    loaded[*key] = shared;
  return shared;
}
