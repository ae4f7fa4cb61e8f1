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

/// Vector `Which` of the transpose of a matrix with `Columns` columns that fills `Count` vectors.
template <int Size, int Count, int Columns, int Which, int... I>
static Words pick(const Words *from, std::integer_sequence<int, I...>) {
  constexpr int kRows = Count * 16 / Size / Columns;
  constexpr auto getSource = [](int i) {
    int element = (Which * 16 + i) / Size;
    return (element % kRows * Columns + element / kRows) * Size + i % Size;
  };
  Words early =
      __builtin_shufflevector(from[0], from[1], (getSource(I) < 32 ? getSource(I) : -1)...);
  Words late =
      __builtin_shufflevector(from[2], from[3], (getSource(I) < 32 ? -1 : getSource(I) - 32)...);
  return __builtin_shufflevector(early, late, (getSource(I) < 32 ? I : I + 16)...);
}

/// Transposes `squares` times between `Count` vectors that follow each other and `Count` lines.
template <Index ElementBytes, bool ToLines, int... Which>
static void transposeThin(char *to, const char *from, Index pitch, Index squares,
                          std::integer_sequence<int, Which...>) {
  constexpr int kCount = sizeof...(Which),
                kColumns = ToLines ? kCount : kVectorBytes / ElementBytes;
  constexpr auto kWords = std::make_integer_sequence<int, 16>();
  for (Index i = 0; i < squares; ++i) {
    auto locate = [&](bool isLine, Index k) {
      return isLine ? k * pitch + i * kVectorBytes : (i * kCount + k) * kVectorBytes;
    };
    Words given[4] = {loadWhole<Words>(from + locate(!ToLines, Which))...};
    (storeWhole(to + locate(ToLines, Which),
                pick<ElementBytes / 4, kCount, kColumns, Which>(given, kWords)),
     ...);
  }
}

/// A side of a few elements would leave most of a square empty. Gives the length that it has done.
template <Index ElementBytes, bool ToLines, int Count = 4>
static Index transposeIfThin(char *to, const char *from, Index pitch, Index side, Index length) {
  constexpr Index kSide = kVectorBytes / ElementBytes;
  if constexpr (Count > 0) {
    if (side != Count)
      return transposeIfThin<ElementBytes, ToLines, Count - 1>(to, from, pitch, side, length);
    transposeThin<ElementBytes, ToLines>(to, from, pitch, length / kSide,
                                         std::make_integer_sequence<int, Count>());
    return length / kSide * kSide;
  }
  return 0;
}

template <Index ElementBytes>
void transposeBytes(char *to, Index toPitch, const char *from, Index fromPitch, Index rows,
                    Index columns, Ends ends) {
  constexpr Index kSide = kVectorBytes / ElementBytes;
  Index top = 0, left = 0;
  if (fromPitch == columns * ElementBytes)
    top = transposeIfThin<ElementBytes, true>(to, from, toPitch, columns, rows);
  if (top == 0 && toPitch == rows * ElementBytes)
    left = transposeIfThin<ElementBytes, false>(to, from, fromPitch, rows, columns);
  for (Index i = top; i < rows; i += kSide) {
    for (Index j = left; j < columns; j += kSide) {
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
