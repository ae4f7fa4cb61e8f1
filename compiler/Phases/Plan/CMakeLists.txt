tenon_passes(Plan)
tenon_sources(BlockPlan.cpp Bufferize.cpp DescribeEntry.cpp Donation.cpp Overwriting.cpp
              PlaceBuffers.cpp ReadersFirst.cpp Uses.cpp)
