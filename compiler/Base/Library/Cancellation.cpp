#include "Base/Library/Cancellation.h"

#include "Base/Library/Patches.h"

bool tenon::canBeCancelled(const Library &library) {
  return library.deviceCount() > 1 || findSection(library.bytes(), kUncancellableSection).empty();
}
