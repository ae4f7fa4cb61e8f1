tenon_passes(Probes)
tenon_sources(Describe.cpp InsertProbes.cpp Totals.cpp Work.cpp)
