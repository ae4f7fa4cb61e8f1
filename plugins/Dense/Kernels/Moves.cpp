#include "Moves.h"

#include <utility>

namespace tenon::dense {

void copyBytes(char *to, Index toPitch, const char *from, Index fromPitch, Index rows, Index bytes,
               Ends ends) {
  Index rest = bytes % kVectorBytes, whole = bytes - rest;
  for (Index i = 0; i < rows; ++i, to += toPitch, from += fromPitch) {
    for (Index j = 0; j < whole; j += kVectorBytes)
      storeWhole(to + j, loadWhole<Words>(from + j));
    if (rest && ends == Ends::Padded)
      storeWhole(to + whole, loadPart(from + whole, rest));
    else if (rest)
      storePart(to + whole, loadPart(from + whole, rest), rest);
  }
}

/// Alternates the elements, of `Size` words, in one half of `a` and of `b`.
template <int Size, int Half, int... I>
static Words interleave(Words a, Words b, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(
      a, b, (I / Size % 2 * 16 + Half * 8 + I / Size / 2 * Size + I % Size)...);
}

template <Index ElementBytes>
[[gnu::always_inline]] static void transposeSquare(Words *rows) {
  constexpr int kSide = kVectorBytes / ElementBytes, kSize = ElementBytes / 4;
  constexpr auto kWords = std::make_integer_sequence<int, 16>();
  TENON_UNROLL for (int round = 1; round < kSide; round *= 2) {
    Words next[kSide];
    TENON_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      next[2 * i] = interleave<kSize, 0>(rows[i], rows[i + kSide / 2], kWords);
      next[2 * i + 1] = interleave<kSize, 1>(rows[i], rows[i + kSide / 2], kWords);
    }
    TENON_UNROLL for (int i = 0; i < kSide; ++i) rows[i] = next[i];
  }
}

template <Index ElementBytes>
void transposeBytes(char *to, Index toPitch, const char *from, Index fromPitch, Index rows,
                    Index columns, Ends ends) {
  constexpr Index kSide = kVectorBytes / ElementBytes;
  for (Index i = 0; i < rows; i += kSide) {
    for (Index j = 0; j < columns; j += kSide) {
      Index height = lesser(kSide, rows - i), width = lesser(kSide, columns - j);
      const char *source = from + i * fromPitch + j * ElementBytes;
      char *target = to + j * toPitch + i * ElementBytes;
      Words square[kSide];
      if (height == kSide && width == kSide) {
        TENON_UNROLL for (Index k = 0; k < kSide; ++k, source += fromPitch) {
          square[k] = loadWhole<Words>(source);
        }
      } else {
        TENON_UNROLL for (Index k = 0; k < kSide; ++k, source += fromPitch) {
          square[k] = k < height ? loadPart(source, width * ElementBytes) : Words{};
        }
      }
      transposeSquare<ElementBytes>(square);
      if (height == kSide || ends == Ends::Padded) {
        TENON_UNROLL for (Index k = 0; k < kSide; ++k, target += toPitch) {
          if (k < width)
            storeWhole(target, square[k]);
        }
      } else {
        TENON_UNROLL for (Index k = 0; k < kSide; ++k, target += toPitch) {
          if (k < width)
            storePart(target, square[k], height * ElementBytes);
        }
      }
    }
  }
}

template void transposeBytes<4>(char *, Index, const char *, Index, Index, Index, Ends);
template void transposeBytes<8>(char *, Index, const char *, Index, Index, Index, Ends);
template void transposeBytes<16>(char *, Index, const char *, Index, Index, Index, Ends);

} // namespace tenon::dense
