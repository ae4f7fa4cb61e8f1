tenon_passes(Specialize)
tenon_sources(Bind.cpp CheckDialects.cpp FollowJax.cpp RefineShapes.cpp ResultTypes.cpp
              SelectEntry.cpp Signature.cpp)
