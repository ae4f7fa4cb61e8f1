tenon_upstream_sources(Build.cpp Compiler.cpp ProgramContext.cpp)
tenon_sources(Inline.cpp PhasePipelines.cpp)
