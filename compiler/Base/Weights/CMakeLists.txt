tenon_base_sources(Match.cpp Safetensors.cpp Tensors.cpp)
