tenon_upstream_sources(MachineLimits.cpp Report.cpp Timer.cpp)
tenon_sources(Profiler.cpp)
