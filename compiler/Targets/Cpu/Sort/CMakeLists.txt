tenon_sources(Bisection.cpp Keys.cpp MergeSort.cpp Network.cpp RadixSort.cpp SortStage.cpp)
