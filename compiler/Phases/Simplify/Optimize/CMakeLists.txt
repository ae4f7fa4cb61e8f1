tenon_sources(Argmax.cpp ComplexProducts.cpp
  Contractions.cpp DropUnitDims.cpp HoistInvariants.cpp NarrowToSlices.cpp
  NegativeZeros.cpp Peephole.cpp SlicedProducts.cpp SparseSums.cpp UnrollLoops.cpp)
