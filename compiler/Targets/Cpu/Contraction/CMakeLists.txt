tenon_sources(Blocks.cpp Contraction.cpp Convolution.cpp Depthwise.cpp DotUnit.cpp Mask.cpp Pack.cpp
              Prefetch.cpp Product.cpp Schedule.cpp Tile.cpp Traits.cpp Winograd.cpp WinogradTransforms.cpp)
