tenon_passes(Specialize)
tenon_base_sources(CheckDialects.cpp SelectEntry.cpp)
