tenon_sources(Algebra.cpp Canonicalization.cpp Constants.cpp Indexing.cpp Repeats.cpp Shapes.cpp)
