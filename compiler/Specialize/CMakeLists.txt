tenon_passes(Specialize)
tenon_sources(CheckDialects.cpp FollowJax.cpp PlatformIndex.cpp RefineShapes.cpp ResultTypes.cpp
              SelectEntry.cpp Signature.cpp StaticForms.cpp)
