#pragma once

#include "Driver/Cache/Key.h"

#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// Bytes by key, in a folder of bounded size that any number of processes share without a lock.
/// Whatever goes wrong with a file, the outcome is a miss.
class CacheFolder {
public:
  /// The folder that the environment names, created if need be. None if it is turned off or cannot
  /// be had, and an error if the user has something to put right.
  static llvm::Expected<std::optional<CacheFolder>> open();

  struct Entry {
    std::unique_ptr<llvm::MemoryBuffer> file;
    llvm::StringRef contents;
  };

  /// Just what `write` was given for `key`, or nothing.
  std::optional<Entry> read(const Digest &key) const;

  /// Stores `parts` end to end, in place of the entries that were used longest ago.
  void write(const Digest &key, llvm::ArrayRef<llvm::StringRef> parts) const;

private:
  CacheFolder(llvm::StringRef path, uint64_t maxBytes) : path(path), maxBytes(maxBytes) {}
  std::string getPath(const Digest &key) const;
  void evict() const;

  std::string path;
  uint64_t maxBytes;
};

} // namespace tenon
