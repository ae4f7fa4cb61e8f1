tenon_upstream_sources(MachineLimits.cpp Profile.cpp ProfileProgram.cpp Rows.cpp Timer.cpp
                       Trace.cpp)
