tenon_sources(Keys.cpp MergeSort.cpp RadixSort.cpp SortStage.cpp)
