tenon_passes(Probes)
tenon_sources(Describe.cpp InsertProbes.cpp Work.cpp)
