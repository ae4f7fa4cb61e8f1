tenon_sources(Keys.cpp MergeSort.cpp Network.cpp RadixSort.cpp SortStage.cpp)
