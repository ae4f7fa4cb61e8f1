tenon_passes(Precompute)
tenon_sources(Evaluate.cpp PackInvariants.cpp Panels.cpp Precompute.cpp)
