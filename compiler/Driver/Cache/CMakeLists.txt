tenon_upstream_sources(Arrays.cpp BuildIds.cpp Cache.cpp Folder.cpp Key.cpp Unplaced.cpp)
