tenon_sources(Algebra.cpp ChannelsLast.cpp Constants.cpp Contractions.cpp DropUnitDims.cpp
              HoistInvariants.cpp Indexing.cpp Peephole.cpp Shapes.cpp UnrollLoops.cpp)
