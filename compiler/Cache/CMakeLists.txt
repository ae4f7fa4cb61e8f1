tenon_base_sources(Arrays.cpp BuildIds.cpp Cache.cpp Folder.cpp Key.cpp Unplaced.cpp)
