tenon_sources(ExpandSwitches.cpp Pairs.cpp WidenSums.cpp)
