tenon_sources(Contractions.cpp DropUnitDims.cpp HoistInvariants.cpp Peephole.cpp UnrollLoops.cpp)
