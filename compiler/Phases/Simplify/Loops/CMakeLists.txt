tenon_passes(Loops)
tenon_sources(Axes.cpp Batching.cpp Carries.cpp Counting.cpp GuardUpdates.cpp Lanes.cpp Planes.cpp
              SplitScans.cpp Steps.cpp Work.cpp)
