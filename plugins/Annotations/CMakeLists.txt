tenon_plugin_sources(Annotations.cpp)
