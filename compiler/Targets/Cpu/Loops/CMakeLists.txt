tenon_sources(ConcatenateStage.cpp Extremes.cpp LaneSets.cpp LoopStage.cpp Nest.cpp
              ScanStage.cpp Scatter.cpp ScatterLines.cpp ScatterStage.cpp Schedule.cpp Vectors.cpp)
