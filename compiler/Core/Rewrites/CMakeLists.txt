tenon_sources(ExpandSwitches.cpp WidenSums.cpp)
