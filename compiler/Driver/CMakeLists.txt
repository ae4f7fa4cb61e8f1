tenon_upstream_sources(Build.cpp Compiler.cpp OptInput.cpp ProgramContext.cpp)
tenon_sources(DumpFolder.cpp Inline.cpp PhasePipelines.cpp Registration.cpp RunPhases.cpp)
