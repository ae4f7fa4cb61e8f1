#include "Base/Support/Memory.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

/// Asking takes several system calls, which are cheap beside touching this much fresh memory.
bool tenon::isWorthChecking(uint64_t bytes) { return bytes >= 16 << 20; }

Error tenon::makeMemoryError(uint64_t bytes, const Twine &purpose) {
  return createStringError("out of memory: " + Twine(bytes) + " bytes are needed for " + purpose +
                           ", and " + Twine(getAvailableMemory()) + " are available");
}

Error tenon::checkMemory(uint64_t bytes, const Twine &purpose) {
  if (!isWorthChecking(bytes) || bytes <= getAvailableMemory())
    return Error::success();
  return makeMemoryError(bytes, purpose);
}

Error tenon::checkMemoryForCall(uint64_t resultBytes, uint64_t workspaceBytes) {
  return checkMemory(SaturatingAdd(resultBytes, workspaceBytes),
                     "the call's results and workspace");
}
