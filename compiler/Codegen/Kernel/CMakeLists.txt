tenon_sources(Accesses.cpp Evaluator.cpp KernelBuilder.cpp Memory.cpp Stage.cpp Sums.cpp)
