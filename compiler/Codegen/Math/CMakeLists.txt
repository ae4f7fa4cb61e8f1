tenon_passes(Math)
tenon_sources(Elementary.cpp EmulateNarrowFloats.cpp ExpandComplex.cpp ExpandMath.cpp
              NarrowFloats.cpp)
