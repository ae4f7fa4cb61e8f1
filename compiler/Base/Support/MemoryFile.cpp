#include "Base/Support/MemoryFile.h"

#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace tenon;

Expected<MemoryFile> MemoryFile::create(StringRef contents) {
  MemoryFile file(memfd_create("tenon", MFD_CLOEXEC));
  std::error_code error;
  if (file.descriptor < 0) {
    error = errnoAsErrorCode();
  } else {
    raw_fd_ostream stream(file.descriptor, /*shouldClose=*/false, /*unbuffered=*/true);
    stream << contents;
    error = stream.error();
    stream.clear_error();
  }
  if (error)
    return createStringError("cannot create a file in memory: " + error.message());
  return file;
}

MemoryFile::~MemoryFile() {
  if (descriptor >= 0)
    close(descriptor);
}

std::string MemoryFile::getFreshPath() const {
  // Descriptors are reused, so a serial number is spelled out in steps that lead nowhere.
  static std::atomic<uint64_t> serial;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++serial; bits; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(descriptor);
}
