tenon_passes(Precompute)
tenon_sources(Evaluate.cpp Panels.cpp Precompute.cpp)
