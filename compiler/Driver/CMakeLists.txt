tenon_upstream_sources(Build.cpp Compiler.cpp ProgramContext.cpp)
tenon_sources(DumpFolder.cpp Inline.cpp PhasePipelines.cpp)
