tenon_passes(Cpu)
tenon_sources(EmitKernels.cpp LowerParallel.cpp RowKernel.cpp)
