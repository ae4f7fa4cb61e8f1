tenon_passes(Simplify)
tenon_sources(CheckCore.cpp MergeDuplicates.cpp Passes.cpp PlaceConstants.cpp Prune.cpp)
