tenon_sources(Blocks.cpp Contraction.cpp Convolution.cpp Depthwise.cpp Mask.cpp Pack.cpp Product.cpp
              Schedule.cpp Tile.cpp Winograd.cpp WinogradTransforms.cpp)
