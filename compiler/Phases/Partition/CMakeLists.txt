tenon_passes(Partition)
tenon_sources(Collectives.cpp LowerDevices.cpp OneDevice.cpp Shards.cpp Transfers.cpp)
