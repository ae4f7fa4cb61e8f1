tenon_passes(Probes)
tenon_sources(InsertProbes.cpp Work.cpp)
