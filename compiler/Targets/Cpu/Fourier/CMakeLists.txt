tenon_sources(Block.cpp Butterfly.cpp Fourier.cpp)
