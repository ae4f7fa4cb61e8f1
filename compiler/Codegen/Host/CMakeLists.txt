tenon_passes(Host)
tenon_sources(Frame.cpp InlineKernels.cpp LowerBuffers.cpp LowerToLLVM.cpp ShareOutTrips.cpp
              SplitFunctions.cpp)
