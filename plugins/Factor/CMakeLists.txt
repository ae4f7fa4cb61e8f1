tenon_plugin_sources(
  Blocks.cpp Call.cpp Cholesky.cpp LU.cpp QR.cpp Solve.cpp Targets.cpp Tensor.cpp)
