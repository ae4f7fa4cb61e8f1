tenon_upstream_sources(ArgumentNames.cpp FirstError.cpp Invariant.cpp Locations.cpp Steering.cpp)
tenon_sources(Builder.cpp Effects.cpp LoopBuilder.cpp PlatformIndex.cpp Queries.cpp Reducers.cpp
              RuntimeCall.cpp SmallConstants.cpp Tuples.cpp)
