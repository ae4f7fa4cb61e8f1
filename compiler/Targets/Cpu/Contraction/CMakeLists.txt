tenon_sources(Blocks.cpp Contraction.cpp Convolution.cpp Depthwise.cpp DotUnit.cpp Mask.cpp Narrow.cpp
              Pack.cpp PaddedCopy.cpp Prefetch.cpp Product.cpp Schedule.cpp Tile.cpp Traits.cpp
              Winograd.cpp WinogradTransforms.cpp)
