#include "Base/Support/Files.h"

#include "Base/Support/TemporaryPath.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace {

constexpr unsigned kOwnerOnly = 0600, kEverybody = 0666;

/// Lets just those use the file who could use the one at `path`.
std::error_code copyAccess(const char *path, const struct stat &status, int file) {
  constexpr const char *kAcl = "system.posix_acl_access";
  // Only root can keep the owner, and only a member the group. Others must not get the group's
  // share.
  bool hasGroup =
      fchown(file, status.st_uid, status.st_gid) == 0 || fchown(file, -1, status.st_gid) == 0;
  std::string acl(XATTR_SIZE_MAX, '\0');
  ssize_t size = hasGroup ? getxattr(path, kAcl, acl.data(), acl.size()) : -1;
  if (size > 0)
    return fsetxattr(file, kAcl, acl.data(), size, 0) ? errnoAsErrorCode() : std::error_code();
  // The folder may have handed one down. Some file systems have neither these nor modes.
  fremovexattr(file, kAcl);
  fchmod(file, status.st_mode & (S_IRWXU | (hasGroup ? S_IRWXG : 0) | S_IRWXO));
  return {};
}

/// A file's next contents. llvm::writeToOutput would take over the host process's signal handlers.
class Replacement {
public:
  ~Replacement() {
    if (previous >= 0)
      close(previous);
  }

  /// A file that is new takes after `model`, if that exists.
  Error write(const tenon::NewFile &file, StringRef model) {
    int descriptor = -1;
    if (std::error_code error = create(file.path, model, descriptor))
      return errorCodeToError(error);
    raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    Error refusal = file.write(stream);
    stream.close();
    std::error_code error = stream.error();
    stream.clear_error();
    return refusal ? std::move(refusal) : errorCodeToError(error);
  }

  Error commit() {
    return target.empty() ? Error::success()
                          : errorCodeToError(fs::rename(temporary.get(), target));
  }

private:
  std::error_code create(StringRef path, StringRef model, int &descriptor) {
    if (tenon::isDeviceOrPipe(path))
      return fs::openFileForWrite(path, descriptor, fs::CD_OpenExisting);
    if (fs::is_directory(path))
      return std::make_error_code(std::errc::is_a_directory);
    if (fs::real_path(path, target))
      target = path;
    previous = open(target.c_str(), O_PATH | O_CLOEXEC);
    struct stat status;
    std::string like(previous >= 0 ? target.str() : model);
    bool exists = stat(like.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    if (exists && previous < 0)
      status.st_mode &= kEverybody;
    std::error_code error = temporary.create([&](SmallVectorImpl<char> &made) {
      return fs::createUniqueFile(target + ".%%%%%%%%.tmp", descriptor, made, fs::OF_None,
                                  exists ? kOwnerOnly : kEverybody);
    });
    if (!error && exists && (error = copyAccess(like.c_str(), status, descriptor)))
      close(descriptor);
    return error;
  }

  /// Empty for a device or a pipe.
  SmallString<128> target;
  tenon::TemporaryPath temporary;
  /// Holding the old file open keeps the time that freeing it takes out from between the renames.
  int previous = -1;
};

} // namespace

bool tenon::isDeviceOrPipe(StringRef path) {
  fs::file_status status;
  return !fs::status(path, status) && fs::is_other(status);
}

Expected<std::unique_ptr<MemoryBuffer>> tenon::readFile(StringRef path) {
  auto buffer = MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer && fs::exists(path + "/saved_model.pb"))
    return createStringError("cannot read " + path + ": it is the folder of a TensorFlow " +
                             "SavedModel; expected a file, such as the StableHLO that a " +
                             "tf.function's experimental_get_compiler_ir gives");
  if (!buffer)
    return createStringError("cannot read " + path + ": " + buffer.getError().message());
  return std::move(*buffer);
}

Error tenon::writeFile(StringRef path, StringRef content) {
  auto write = [&](raw_ostream &out) {
    out << content;
    return Error::success();
  };
  return writeFiles(NewFile{path, write});
}

Error tenon::writeFiles(ArrayRef<NewFile> files) {
  auto blame = [](const NewFile &file, Error error) {
    return createStringError("cannot write " + file.path + ": " + toString(std::move(error)));
  };
  std::vector<Replacement> replacements(files.size());
  for (auto [file, replacement] : zip_equal(files, replacements))
    if (Error error = replacement.write(file, files.front().path))
      return blame(file, std::move(error));
  for (auto [file, replacement] : zip_equal(files, replacements))
    if (Error error = replacement.commit())
      return blame(file, std::move(error));
  return Error::success();
}
