tenon_passes(Dispatch)
tenon_sources(Composites.cpp)
