// Copies between the caller's arrays and scratch memory, whose rows are whole vectors.
#pragma once

#include "Numbers.h"

namespace tenon::dense {

using Words = Vector<int32_t>;
constexpr Words kWordNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/// The first `bytes` of a vector, and zeros. Nothing past them is touched.
inline Words loadPart(const void *from, Index bytes) {
#ifdef __x86_64__
  using Mask = bool __attribute__((ext_vector_type(16)));
  return __builtin_masked_load(__builtin_convertvector(kWordNumbers < int32_t(bytes / 4), Mask),
                               static_cast<const int32_t *>(from), Words{});
#else
  Words words{};
  __builtin_memcpy(&words, from, bytes);
  return words;
#endif
}

inline void storePart(void *to, Words words, Index bytes) {
#ifdef __x86_64__
  using Mask = bool __attribute__((ext_vector_type(16)));
  __builtin_masked_store(__builtin_convertvector(kWordNumbers < int32_t(bytes / 4), Mask), words,
                         static_cast<int32_t *>(to));
#else
  __builtin_memcpy(to, &words, bytes);
#endif
}

/// At any address.
template <typename V>
V loadWhole(const void *from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}
void storeWhole(void *to, auto vector) { __builtin_memcpy(to, &vector, sizeof vector); }

/// Whether the rows that are written are filled up to whole vectors with zeros.
enum class Ends { Exact, Padded };

/// Pitches are in bytes here.
void copyBytes(char *to, Index toPitch, const char *from, Index fromPitch, Index rows, Index bytes,
               Ends ends);
template <Index ElementBytes>
void transposeBytes(char *to, Index toPitch, const char *from, Index fromPitch, Index rows,
                    Index columns, Ends ends);

/// `rows` and `columns` are those of `from`. A pitch may be negative.
template <typename T>
void copy(T *to, Index toPitch, const T *from, Index fromPitch, Index rows, Index columns,
          Ends ends, bool transposed = false) {
  constexpr Index kBytes = sizeof(T);
  (transposed ? transposeBytes<kBytes> : copyBytes)(
      reinterpret_cast<char *>(to), toPitch * kBytes, reinterpret_cast<const char *>(from),
      fromPitch * kBytes, rows, transposed ? columns : columns * kBytes, ends);
}

} // namespace tenon::dense
