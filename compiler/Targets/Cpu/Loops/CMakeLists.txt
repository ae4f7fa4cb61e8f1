tenon_sources(ConcatenateStage.cpp LoopStage.cpp Nest.cpp ScanStage.cpp ScatterStage.cpp
              Schedule.cpp Vectors.cpp)
