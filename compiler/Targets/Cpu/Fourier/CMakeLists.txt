tenon_sources(Block.cpp Butterfly.cpp Fourier.cpp Plan.cpp Shared.cpp)
