tenon_sources(Algebra.cpp Constants.cpp Contractions.cpp DropUnitDims.cpp
              HoistInvariants.cpp Indexing.cpp Peephole.cpp Shapes.cpp UnrollLoops.cpp)
