tenon_passes(EmitKernel)
tenon_sources(Accesses.cpp EmitKernels.cpp Evaluator.cpp KernelBuilder.cpp LoopStage.cpp Nest.cpp
              RowKernel.cpp ScanStage.cpp ScatterStage.cpp Schedule.cpp Stage.cpp Sums.cpp)
