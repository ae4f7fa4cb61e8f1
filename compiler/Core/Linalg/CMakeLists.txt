tenon_passes(Linalg)
tenon_sources(Builder.cpp Convert.cpp Elements.cpp Export.cpp Loops.cpp Named.cpp)
