tenon_sources(Accesses.cpp Choices.cpp Evaluator.cpp Gathers.cpp KernelBuilder.cpp Memory.cpp
              Observer.cpp Shuffles.cpp Stage.cpp Sums.cpp)
