tenon_passes(Host)
tenon_sources(Frame.cpp LowerBuffers.cpp LowerParallel.cpp LowerToLLVM.cpp Passes.cpp
              SizeFunctions.cpp)
