tenon_base_sources(Array.cpp DeepStack.cpp Files.cpp FirstError.cpp Locations.cpp Printable.cpp
                   RandomArray.cpp)
tenon_sources(Tuples.cpp)
