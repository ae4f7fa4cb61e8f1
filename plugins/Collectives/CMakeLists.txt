tenon_plugin_sources(Async.cpp)
