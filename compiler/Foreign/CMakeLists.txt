tenon_passes(Foreign)
tenon_sources(LiftControlFlow.cpp LowerForeign.cpp MemRefsToPointers.cpp OutlineForeign.cpp
              Scalars.cpp)
