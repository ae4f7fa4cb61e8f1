tenon_sources(LoopStage.cpp Nest.cpp ScanStage.cpp ScatterStage.cpp Schedule.cpp Vectors.cpp)
