tenon_upstream_sources(MachineLimits.cpp ProbedLibrary.cpp Profile.cpp ProfileProgram.cpp Rows.cpp
                       Timer.cpp Trace.cpp)
