tenon_sources(Algebra.cpp Canonicalization.cpp Concatenates.cpp Constants.cpp Indexing.cpp Repeats.cpp Shapes.cpp)
