tenon_passes(Specialize)
tenon_base_sources(SelectEntry.cpp)
