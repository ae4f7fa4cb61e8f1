tenon_base_sources(DeepStack.cpp Files.cpp FirstError.cpp Locations.cpp)
