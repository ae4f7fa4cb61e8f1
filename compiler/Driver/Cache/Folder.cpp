// An entry is a file named after a hash of its key. It holds a checksum and then the contents,
// enciphered with the key, and its time of modification is that of its last use.
#include "Driver/Cache/Folder.h"

#include "Base/Support/TemporaryPath.h"

#include "Base/Support/Memory.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <fcntl.h>
#include <unistd.h>

using namespace llvm;
using namespace tenon;
namespace fs = llvm::sys::fs;

static constexpr uint64_t kDefaultMaxBytes = uint64_t(2) << 30;
/// The first write of each process looks at every entry.
static constexpr uint64_t kMaxEntries = 8192;
/// A process looks again once it has written this part of either limit, and leaves room for that.
static constexpr uint64_t kLooksPerFilling = 16;
static constexpr StringLiteral kExtension = ".tenon";

static Expected<uint64_t> getMaxBytes() {
  std::string text = sys::Process::GetEnv("TENON_CACHE_SIZE").value_or("");
  if (text.empty())
    return kDefaultMaxBytes;
  StringRef suffix = text;
  uint64_t count = 0;
  if (!suffix.consumeInteger(10, count))
    if (uint64_t unit = StringSwitch<uint64_t>(suffix)
                            .Case("", 1)
                            .CaseLower("k", 1 << 10)
                            .CaseLower("m", 1 << 20)
                            .CaseLower("g", 1 << 30)
                            .Default(0))
      return SaturatingMultiply(count, unit);
  return createStringError("TENON_CACHE_SIZE is '" + Twine(text) +
                           "'; expected a number of bytes, such as 0, 500M or 4G");
}

/// Entries are native code, so whoever can write one can run code as this user.
static bool isPrivate(const fs::file_status &status) {
  return status.getUser() == geteuid() &&
         !(status.permissions() & (fs::group_write | fs::others_write));
}

Expected<std::optional<CacheFolder>> CacheFolder::open() {
  Expected<uint64_t> maxBytes = getMaxBytes();
  if (!maxBytes)
    return maxBytes.takeError();
  SmallString<128> path(sys::Process::GetEnv("TENON_CACHE_DIR").value_or(""));
  if (path.empty() && sys::path::cache_directory(path))
    sys::path::append(path, "tenon");
  fs::file_status status;
  if (*maxBytes == 0 || fs::create_directories(path, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::status(path, status) || !fs::is_directory(status))
    return std::nullopt;
  if (!isPrivate(status))
    return createStringError("another user can write to " + path +
                             "; set TENON_CACHE_DIR to a folder of your own with mode 700");
  return CacheFolder(path, *maxBytes);
}

std::string CacheFolder::getPath(const Digest &key) const {
  return path + "/" + toHex(BLAKE3::hash(key), /*LowerCase=*/true) + kExtension.str();
}

/// It covers the key, so an entry is no good under another's name.
static Digest getChecksum(const Digest &key, ArrayRef<StringRef> parts) {
  BLAKE3 hash;
  hash.update(key);
  for (StringRef part : parts)
    hash.update(part);
  return hash.final();
}

/// Enciphers or deciphers. Contents hold small constants and paths, so they are kept from whoever
/// lacks the program that the key comes from. The checksum keeps two contents from sharing a
/// stream.
static void applyKeyStream(const Digest &key, StringRef checksum, MutableArrayRef<char> contents) {
  llvm_blake3_hasher stream;
  llvm_blake3_hasher_init_keyed(&stream, key.data());
  llvm_blake3_hasher_update(&stream, checksum.data(), checksum.size());
  std::array<uint8_t, 4096> block;
  for (size_t at = 0; at < contents.size(); at += block.size()) {
    MutableArrayRef<char> piece = contents.drop_front(at).take_front(block.size());
    llvm_blake3_hasher_finalize_seek(&stream, at, block.data(), piece.size());
    std::transform(piece.begin(), piece.end(), block.begin(), piece.begin(), std::bit_xor());
  }
}

/// The kernel's own stamps are too coarse to order uses that follow each other closely.
static void markUsed(int descriptor) {
  (void)fs::setLastAccessAndModificationTime(descriptor, std::chrono::system_clock::now());
}

std::optional<CacheFolder::Entry> CacheFolder::read(const Digest &key) const {
  std::string name = getPath(key);
  int descriptor = ::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0)
    return std::nullopt;
  scope_exit closeFile([&] { close(descriptor); });
  // The folder may have been swapped since it was checked, so the open file is checked as well.
  fs::file_status status;
  if (fs::status(descriptor, status) || !fs::is_regular_file(status) || !isPrivate(status) ||
      errorToBool(checkMemory(2 * status.getSize(), "an entry and its loaded copy")))
    return std::nullopt;
  auto file = WritableMemoryBuffer::getNewUninitMemBuffer(status.getSize());
  if (!file || status.getSize() < sizeof(Digest) ||
      expectedToOptional(fs::readNativeFile(descriptor, file->getBuffer())) != status.getSize())
    return std::nullopt;
  StringRef bytes = file->getMemBufferRef().getBuffer();
  StringRef checksum = bytes.take_front(sizeof(Digest)), contents = bytes.substr(sizeof(Digest));
  applyKeyStream(key, checksum, file->getBuffer().drop_front(sizeof(Digest)));
  if (checksum != toStringRef(getChecksum(key, contents)))
    return std::nullopt;
  markUsed(descriptor);
  return Entry{std::move(file), contents};
}

namespace {
/// What this process may add to the folder that it last looked at.
struct Allowance {
  bool spend(size_t folder, int64_t size) {
    return this->folder == folder && (bytes -= size) >= 0 && --entries >= 0;
  }

  std::atomic<size_t> folder;
  std::atomic<int64_t> bytes, entries;
} allowance;
} // namespace

void CacheFolder::write(const Digest &key, ArrayRef<StringRef> parts) const {
  uint64_t bytes = sizeof(Digest);
  for (StringRef part : parts)
    bytes += part.size();
  if (bytes > maxBytes || errorToBool(checkMemory(bytes, "an entry")))
    return;
  std::string name = getPath(key);
  TemporaryPath temporary;
  int descriptor = -1;
  if (temporary.create([&](SmallVectorImpl<char> &made) {
        (name + "." + utohexstr(sys::Process::GetRandomNumber()) + "." +
         Twine(sys::Process::getProcessId()))
            .toVector(made);
        return fs::openFileForWrite(made, descriptor, fs::CD_CreateNew, fs::OF_None,
                                    fs::owner_read | fs::owner_write);
      }))
    return;
  // The checksum finds what a power cut leaves, so there is no need to wait for the disk.
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true, /*unbuffered=*/true);
  Digest checksum = getChecksum(key, parts);
  std::string contents = join(parts, "");
  applyKeyStream(key, toStringRef(checksum), {contents.data(), contents.size()});
  stream << toStringRef(checksum) << contents;
  markUsed(descriptor);
  stream.close();
  if (!stream.has_error())
    (void)fs::rename(temporary.get(), name);
  stream.clear_error();
  if (!allowance.spend(hash_combine(path, maxBytes), bytes))
    evict();
}

/// True also of a temporary file, which a writer that was killed leaves behind.
static bool isEntryName(StringRef name) {
  return name.take_while(isHexDigit).size() == 2 * sizeof(Digest) &&
         name.substr(2 * sizeof(Digest)).starts_with(kExtension);
}

// llvm::pruneCache does much the same, but aborts the process if the folder is removed meanwhile.
void CacheFolder::evict() const {
  std::vector<std::tuple<sys::TimePoint<>, uint64_t, std::string>> entries;
  std::error_code error;
  for (fs::directory_iterator file(path, error), end; !error && file != end; file.increment(error))
    if (isEntryName(sys::path::filename(file->path())))
      if (ErrorOr<fs::basic_file_status> status = file->status())
        entries.emplace_back(status->getLastModificationTime(), status->getSize(), file->path());
  llvm::sort(entries, std::greater());
  uint64_t spareBytes = maxBytes / kLooksPerFilling, spareEntries = kMaxEntries / kLooksPerFilling;
  uint64_t total = 0, count = 0;
  bool isFull = false;
  for (const auto &[lastUse, bytes, name] : entries) {
    isFull = isFull || bytes > maxBytes - total || total >= maxBytes - spareBytes ||
             count == kMaxEntries - spareEntries;
    if (isFull) {
      (void)fs::remove(name);
      continue;
    }
    total += bytes;
    ++count;
  }
  allowance.bytes = std::min(spareBytes, maxBytes - total);
  allowance.entries = spareEntries;
  allowance.folder = hash_combine(path, maxBytes);
}
