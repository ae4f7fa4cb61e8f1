tenon_passes(Simplify)
tenon_sources(CheckCore.cpp MergeDuplicates.cpp PlaceConstants.cpp Prune.cpp)
