tenon_passes(Dispatch)
tenon_sources(Claims.cpp Decompose.cpp Dispatch.cpp)
