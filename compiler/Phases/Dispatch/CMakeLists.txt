tenon_passes(Dispatch)
tenon_sources(Claims.cpp Decompose.cpp Dispatch.cpp LiftControlFlow.cpp OutlineForeign.cpp
              Scalars.cpp)
