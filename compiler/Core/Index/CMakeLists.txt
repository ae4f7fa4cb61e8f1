tenon_upstream_sources(Index.cpp IndexContext.cpp ProductShape.cpp Shapes.cpp)
tenon_sources(Arithmetic.cpp IndexMaps.cpp KernelKind.cpp Trace.cpp)
