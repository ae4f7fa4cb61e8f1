tenon_upstream_sources(ArgumentNames.cpp ConstantBytes.cpp ElementType.cpp FirstError.cpp
                       Foreign.cpp Invariant.cpp Locations.cpp Reason.cpp Steering.cpp)
tenon_sources(Builder.cpp Effects.cpp LoopBuilder.cpp PlatformIndex.cpp Queries.cpp Reducers.cpp
              Refuse.cpp RuntimeCall.cpp Scans.cpp SmallConstants.cpp Tuples.cpp)
