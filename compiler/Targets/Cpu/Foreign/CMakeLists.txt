tenon_passes(Foreign)
tenon_sources(LowerForalls.cpp LowerForeign.cpp LowerVectors.cpp MemRefsToPointers.cpp)
