tenon_upstream_sources(Processor.cpp)
