tenon_passes(Math)
tenon_sources(Avx512.cpp Elementary.cpp EmulateNarrowFloats.cpp ExpandComplex.cpp ExpandMath.cpp
              FusePolynomials.cpp NarrowFloats.cpp Pieces.cpp)
