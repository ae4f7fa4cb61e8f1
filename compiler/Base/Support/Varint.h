#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/LEB128.h"

namespace tenon {

/// Takes a number, as a protocol buffer writes one, from the front of `bytes`.
inline bool consumeVarint(llvm::StringRef &bytes, uint64_t &value) {
  unsigned length = 0;
  const char *error = nullptr;
  value = llvm::decodeULEB128(bytes.bytes_begin(), &length, bytes.bytes_end(), &error);
  bytes = bytes.substr(length);
  return !error;
}

} // namespace tenon
