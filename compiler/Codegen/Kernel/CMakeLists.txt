tenon_sources(Accesses.cpp Evaluator.cpp KernelBuilder.cpp Memory.cpp Observer.cpp
              Stage.cpp Sums.cpp)
