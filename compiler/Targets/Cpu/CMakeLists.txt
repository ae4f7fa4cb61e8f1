tenon_passes(Cpu)
tenon_sources(ChannelsLast.cpp EmitKernels.cpp LowerParallel.cpp RowKernel.cpp Target.cpp)
